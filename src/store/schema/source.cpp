#include "store/schema/source.hpp"

#include "capture/route.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "pg/storage.hpp"
#include "store/schema/stand_ins.hpp"

extern "C" {
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

struct UniqueIndex {
    Oid id;
    Strings columns;
    bool is_primary;
    bool is_deferrable;

    bool makes_unique(const Strings& key) const {
        return std::all_of(columns.begin(), columns.end(), [&](const String& name) { return contains(key, name); });
    }
};

// Whether an index holds two values equal whenever their column does. Deterministic collations all agree on that.
bool has_columns_equality(Relation table, Relation index) {
    const int16* numbers = index->rd_index->indkey.values;
    for (int i = 0; i < index->rd_index->indnkeyatts; ++i) {
        const FormData_pg_attribute* column = TupleDescAttr(table->rd_att, numbers[i] - 1);
        const Oid equality = lookup_type_cache(column->atttypid, TYPECACHE_EQ_OPR)->eq_opr;
        if (!op_in_opfamily(equality, index->rd_opfamily[i]) ||
            (column->attcollation != index->rd_indcollation[i] &&
             !get_collation_isdeterministic(column->attcollation))) {
            return false;
        }
    }
    return true;
}

// The unique indexes that are valid and cover every row, by plain columns and those columns' own equality.
Vector<UniqueIndex> unique_indexes(Oid source) {
    const pg::OpenRelation table(source, AccessShareLock);
    Vector<UniqueIndex> found;
    const List* indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); ++i) {
        const pg::OpenRelation index(list_nth_oid(indexes, i), AccessShareLock);
        const FormData_pg_index* form = index->rd_index;
        if (form->indisunique && form->indisvalid && !pg::is_partial(index) && !pg::has_expressions(index) &&
            has_columns_equality(table, index)) {
            found.push_back({index->rd_id, {}, form->indisprimary, !form->indimmediate});
            for (const int16 number : std::span(static_cast<const int16*>(form->indkey.values), form->indnkeyatts)) {
                found.back().columns.push_back(get_attname(source, number, false));
            }
        }
    }
    return found;
}

// The different sets of NOT NULL columns that are unique. Bare indexes count only if no constraint gives a set.
Vector<Strings> candidate_keys(Oid source) {
    const Vector<pg::Column> columns = pg::columns_of(source);
    const auto is_not_null = [&](const String& name) { return pg::find_column(columns, name)->not_null; };
    Vector<Strings> keys;
    for (const bool is_constraint : {true, false}) {
        for (const UniqueIndex& index : keys.empty() ? unique_indexes(source) : Vector<UniqueIndex>()) {
            const auto is_same = [&](const Strings& key) {
                return key.size() == index.columns.size() && index.makes_unique(key);
            };
            if ((get_index_constraint(index.id) != InvalidOid) == is_constraint &&
                std::all_of(index.columns.begin(), index.columns.end(), is_not_null) &&
                std::none_of(keys.begin(), keys.end(), is_same)) {
                keys.push_back(index.columns);
            }
        }
    }
    return keys;
}

[[noreturn]] void refuse(Oid source, int sqlstate, const String& reason, const String& hint) {
    pg::fail(sqlstate, text("cannot capture {}: {}", pg::display_name(source), reason), {.hint = hint});
}

void check_leaf(Oid source, Oid leaf) {
    const String subject = leaf == source ? String("it") : text("its partition {}", pg::display_name(leaf));
    if (get_rel_relkind(leaf) != RELKIND_RELATION) {
        const char kind = get_rel_relkind(leaf);
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE,
               text("{} is a {}", subject,
                    kind == RELKIND_FOREIGN_TABLE ? "foreign table"
                    : kind == RELKIND_VIEW        ? "view"
                                                  : "materialized view"),
               "Triggers can't see its changes. Use capture => 'compare' with key_columns.");
    }
    if (const std::optional<pg::Defect> defect = pg::storage_defect(leaf)) {
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE, text("{} {}", subject, defect->reason), defect->hint);
    }
    if (find_inheritance_children(leaf, NoLock) != NIL) {
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE, "other tables inherit from it",
               "Capture each child table, or use declarative partitioning.");
    }
}

// A row has one trigger, so it belongs to one instance.
void check_no_overlap(Oid source, Oid table) {
    for (const Oid member : pg::tree_of(table, NoLock)) {
        for (const ObjectId id : {capture::instance_of(member), catalog::find_user(member, catalog::role::source)}) {
            const Oid other = catalog::find_relation(id, catalog::role::source);
            if (other != source && other != InvalidOid && catalog::uses_triggers(id)) {
                refuse(source, ERRCODE_DUPLICATE_OBJECT,
                       text("its rows overlap those of {}, which is captured", pg::display_name(other)),
                       "Capture a partitioned table or its partitions, not both.");
            }
        }
    }
}

} // namespace

void check_capturable(Oid source, const CaptureMethod& method) {
    constexpr std::array kinds{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW, RELKIND_MATVIEW,
                               RELKIND_FOREIGN_TABLE};
    if (!contains(kinds, get_rel_relkind(source))) {
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE, "it is not a table or a view", "");
    }
    if (get_rel_persistence(source) == RELPERSISTENCE_TEMP) {
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE, "it is temporary", "Only a permanent table can have a history.");
    }
    const Vector<catalog::RelationUse> uses = catalog::uses_of(source);
    const bool is_store = std::any_of(uses.begin(), uses.end(), [](const catalog::RelationUse& use) {
        return use.is_generated() && get_rel_relkind(use.relation) != RELKIND_VIEW &&
               catalog::find_relation(use.object, catalog::role::changes) != InvalidOid;
    });
    if (is_store || IsCatalogRelationOid(source) || (pg::name_of(source).schema == catalog::schema && uses.empty())) {
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE, "it belongs to the system or to pg_cdc", "");
    }
    method.check_source(source, source);
}

void check_partitions(Oid source, Oid table) {
    for (const Oid leaf : pg::leaves_of(table, NoLock)) {
        check_leaf(source, leaf);
    }
    if (const std::optional<pg::Defect> defect = pg::citus_defect(table)) {
        refuse(source, ERRCODE_WRONG_OBJECT_TYPE, text("it {}", defect->reason), defect->hint);
    }
    check_no_overlap(source, table);
}

Strings natural_key(Oid source) {
    for (const UniqueIndex& index : unique_indexes(source)) {
        if (index.is_primary) {
            return index.columns;
        }
    }
    for (const pg::Column& column : pg::columns_of(source)) {
        if (column.is_identity) {
            return {column.name};
        }
    }
    const Vector<Strings> keys = candidate_keys(source);
    if (keys.size() == 1) {
        return keys.front();
    }
    refuse(source, ERRCODE_INVALID_TABLE_DEFINITION,
           keys.empty() ? "it has no primary key" : "it has no primary key, and more than one other unique key",
           "Add one, or name the columns that identify a row with key_columns => ARRAY[...].");
}

Strings key_of_index(Oid source, const String& index_name) {
    const Oid id = pg::find_relation({pg::name_of(source).schema, pg::parse_name(index_name).back()});
    for (const UniqueIndex& index : unique_indexes(source)) {
        if (index.id == id) {
            return index.columns;
        }
    }
    pg::fail(
        id == InvalidOid ? ERRCODE_UNDEFINED_OBJECT : ERRCODE_WRONG_OBJECT_TYPE,
        text("{} has no unique index \"{}\" over plain columns and all rows", pg::display_name(source), index_name),
        {.detail =
             "An index counts only if its collation and operator class hold the same values equal as its columns do.",
         .hint = "Create such an index and name it, or leave out index_name to use the primary key."});
}

KeyGuard find_key_guard(Oid source, const Strings& key, Oid without_index) {
    const Vector<pg::Column> columns = pg::columns_of(source);
    bool has_identity = false;
    for (const String& name : key) {
        const pg::Column* column = pg::find_column(columns, name);
        if (column == nullptr || !column->not_null) {
            return {.defect = text("key column \"{}\" must be NOT NULL", name)};
        }
        has_identity |= column->is_identity;
    }
    bool is_deferrable = false;
    for (const UniqueIndex& index : unique_indexes(source)) {
        if (index.id != without_index && index.makes_unique(key)) {
            if (!index.is_deferrable) {
                return {};
            }
            is_deferrable = true;
        }
    }
    return {is_deferrable,
            is_deferrable || has_identity ? String() : text("its key ({}) must have a unique index", join(key))};
}

Vector<Strings> sound_keys(Oid source) {
    Vector<Strings> keys;
    for (const UniqueIndex& index : unique_indexes(source)) {
        if (find_key_guard(source, index.columns).defect.empty()) {
            keys.insert(index.is_primary ? keys.begin() : keys.end(), index.columns);
        }
    }
    return keys;
}

Vector<Oid> unique_indexes_on(Oid table, const Strings& columns) {
    Vector<Oid> found;
    for (const UniqueIndex& index : unique_indexes(table)) {
        if (index.columns == columns) {
            found.push_back(index.id);
        }
    }
    return found;
}

bool check_key(Oid source, const Strings& key, const String& hint, Oid without_index) {
    const KeyGuard guard = find_key_guard(source, key, without_index);
    if (!guard.defect.empty()) {
        refuse(source, ERRCODE_INVALID_TABLE_DEFINITION, guard.defect, hint);
    }
    return guard.is_deferrable;
}

bool has_unique_key(const catalog::Instance& instance) {
    const Vector<UniqueIndex> indexes = unique_indexes(instance.source);
    return method_of(instance).sees_writes() &&
           std::any_of(indexes.begin(), indexes.end(),
                       [&](const UniqueIndex& index) { return index.makes_unique(instance.key_names()); });
}

pg::ColumnType stored_type(Oid source, const pg::Column& column) {
    if (get_typtype(column.type.type) != TYPTYPE_DOMAIN) {
        return column.type;
    }
    // Even loading a domain's checks can call their functions.
    const pg::RunAs owner(pg::owner_of(source));
    pg::use_own_search_path(owner.settings(), {get_rel_namespace(source)});
    const bool refuses_null =
        DomainHasConstraints(column.type.type) &&
        pg::attempt([&] { domain_check(0, true, column.type.type, nullptr, CurrentMemoryContext); }) != nullptr;
    return refuses_null ? column.type.base() : column.type;
}

void check_column_name(const catalog::Instance& instance, const String& name) {
    if (name.view().starts_with("hdr__") || name.view().starts_with("__$")) {
        refuse(instance.source, ERRCODE_RESERVED_NAME, text("column \"{}\" is named like a header column", name),
               "Names that start with hdr__ or __$ are reserved. Rename it, or leave it out with excluded_columns.");
    }
}

catalog::StoredColumn new_stored_column(const catalog::Instance& instance, const pg::Column& column) {
    check_column_name(instance, column.name);
    if (instance.columns.size() >= max_stored_columns) {
        refuse(instance.source, ERRCODE_TOO_MANY_COLUMNS,
               text("it has more than {} columns, dropped ones included", max_stored_columns),
               "Leave some out with excluded_columns.");
    }
    catalog::StoredColumn stored{.name = column.name,
                                 .ordinal = static_cast<int>(instance.columns.size()) + 1,
                                 .type = stored_type(instance.source, column)};
    get_typlenbyval(stored.type.type, &stored.length, &stored.by_value);
    return stored;
}

catalog::StoredColumn new_hidden_column(const catalog::Instance& instance, const String& name) {
    catalog::StoredColumn column = new_stored_column(instance, {.name = "hidden", .type = {BOOLOID}});
    column.name = name;
    column.dropped = true;
    return column;
}

void check_row_width(const catalog::Instance& instance) {
    constexpr int room = MaxHeapTupleSize - 400;
    int width = 0;
    for (const catalog::StoredColumn& column : instance.columns) {
        width += column.dropped ? 0 : std::max<int>(column.length, 1);
    }
    if (width > room) {
        refuse(instance.source, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
               text("its fixed-size columns take {} bytes, and the limit is {}", width, room),
               "Leave some out with excluded_columns.");
    }
}

Sql stored_value(const catalog::StoredColumn& column) {
    const bool is_absent = column.dropped || column.misfit_of != 0 || is_null_flag(column);
    return sql("{value}::{type} AS {name}", {{"value", is_absent ? Sql("NULL") : Sql(Identifier{column.name})},
                                             {"type", column.type.declaration()},
                                             {"name", Identifier{column.name}}});
}

Sql source_query(const catalog::Instance& instance) {
    return sql("SELECT {values} FROM {source}",
               {{"values", join_each(instance.columns, stored_value)}, {"source", pg::name_of(instance.source)}});
}

} // namespace cdc::store
