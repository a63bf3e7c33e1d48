#include "store/schema/long_values.hpp"

#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "generated/generate.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/scan.hpp"
#include "store/schema/source.hpp"
#include "store/schema/version.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

String replacement_name(Oid table) {
    return ChooseRelationName(get_rel_name(table), nullptr, "_long", get_rel_namespace(table), false);
}

bool leads_a_replacement(Oid table, const String& column) {
    return !catalog::query(R"(
        SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE indrelid = $1 AND indkey[0] = $2 AND relname ~ '__long[0-9]*$')",
                           {pg::Reference{table}, int32{get_attnum(table, column.c_str())}})
                .empty();
}

struct SecondaryIndex {
    Oid table;
    Oid index;
};

// Whether an index has only key columns and the period's end, as that of a prior table of version 0.1.0 does. Such an
// index must stay a B-tree.
bool has_only_key(const catalog::Instance& instance, Relation index) {
    const int16* numbers = index->rd_index->indkey.values;
    return std::ranges::all_of(std::span(numbers, index->rd_index->indnatts), [&](int16 number) {
        const String name = number > 0 ? get_attname(index->rd_index->indrelid, number, false) : "";
        return name == column_name(Header::to) || contains(instance.key_names(), name);
    });
}

// The secondary B-trees that have a column of variable length. A partial index is a user's own, and is left alone.
Vector<SecondaryIndex> btrees_at_risk(const catalog::Instance& instance) {
    Vector<SecondaryIndex> found;
    for (const Oid table : {instance.current_table, instance.prior_table}) {
        const List* indexes =
            table == InvalidOid ? NIL : RelationGetIndexList(pg::OpenRelation(table, AccessShareLock));
        for (int i = 0; i < list_length(indexes); ++i) {
            const pg::OpenRelation index(list_nth_oid(indexes, i), RowExclusiveLock); // a write takes this lock too
            const auto varies = [](const pg::Column& column) { return get_typlen(column.type.type) == -1; };
            if (index->rd_rel->relam == BTREE_AM_OID && !index->rd_index->indisunique && !pg::is_partial(index) &&
                std::ranges::any_of(pg::columns_of(index->rd_att), varies) && !has_only_key(instance, index)) {
                found.push_back({table, index->rd_id});
            }
        }
    }
    return found;
}

// Whether a row that the store has, or is about to get, may be too long for an index.
bool has_long_entry(const catalog::Instance& instance, const SecondaryIndex& btree) {
    Sql size = "0";
    for (const pg::Row& row :
         catalog::query(R"(
            SELECT DISTINCT attname::text FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
            WHERE classid = 'pg_class'::regclass AND objid = $1 AND refobjid = $2 AND attname::text = ANY ($3))",
                        {pg::Reference{btree.index}, pg::Reference{btree.table}, instance.all_names()})) {
        size += sql(" + coalesce(pg_column_size({name}), 0)", {{"name", Identifier{row.get<String>(0)}}});
    }
    Vector<Sql> places{Sql(pg::name_of(instance.change_table)) + " r", Sql(pg::name_of(instance.current_table)) + " r"};
    if (!catalog::read_cursor(instance.id)) {
        places.push_back("(" + source_query(instance) + ") r (" + column_list(instance.all_names()) + ")");
    }
    const pg::RunAs owner(instance.owner());
    return std::ranges::any_of(places, [&](const Sql& rows) {
        return pg::execute(sql("SELECT FROM {rows} WHERE {size} > {most} LIMIT 1",
                               {{"rows", rows}, {"size", size}, {"most", most_entry_bytes}}),
                           {}, {.see = pg::See::latest, .as_table_owner = true}) > 0;
    });
}

// Dropping the B-tree keeps the table's readers out until the commit, so the replacements are built first. Models know
// an index on expressions by its name, so the first of its replacements takes that name.
void replace_btree(const SecondaryIndex& btree) {
    const Oid table = btree.table;
    const QualifiedName old_name = pg::name_of(btree.index);
    const bool keeps_name = pg::has_expressions(pg::OpenRelation(btree.index, AccessShareLock));
    Strings made;
    for (const pg::Row& row : catalog::query(R"(
            SELECT pg_get_indexdef(indexrelid, attnum, false), indkey[attnum - 1] <> 0, atttypid, attcollation,
                   coalesce('COLLATE ' || nullif(attcollation, 0)::regcollation, '')
            FROM pg_index JOIN pg_attribute ON attrelid = indexrelid AND attnum <= indnkeyatts
            WHERE indexrelid = $1 ORDER BY attnum)",
                                             {pg::Reference{btree.index}})) {
        const auto term = row.get<String>(0);
        const pg::ColumnType type{row.get<Oid>(2), -1, row.get<Oid>(3)};
        const std::optional<Sql> method = get_typlen(type.type) == -1 ? method_for_long_values(type) : Sql("btree");
        if (!method || term == column_name(Header::to) ||
            (!keeps_name && leads_a_replacement(table, pg::parse_identifier(term)))) {
            continue;
        }
        made.push_back(replacement_name(table));
        create_index(table, sql("CREATE INDEX {name} ON {table} USING {method} (({term}) {collation})",
                                {{"name", Identifier{made.back()}},
                                 {"table", pg::name_of(table)},
                                 {"method", *method},
                                 {"term", Sql::trusted(term)},
                                 {"collation", Sql::trusted(row.get<String>(4))}}));
    }
    generated::run_as_owner(table, Sql("DROP INDEX ") + old_name);
    if (keeps_name && !made.empty()) {
        generated::run_as_extension(
            sql("ALTER INDEX {index} RENAME TO {name}",
                {{"index", QualifiedName{old_name.schema, made.front()}}, {"name", Identifier{old_name.name}}}));
    }
}

// The server names the index only if the entry would at least fit a page. A longer value that is in none of the
// instance's tables, such as one of an imported history, may be meant for any of the B-trees.
Vector<SecondaryIndex> unfit_btrees(const catalog::Instance& instance, const ErrorData& error) {
    const Vector<SecondaryIndex> at_risk = btrees_at_risk(instance);
    Vector<SecondaryIndex> unfit;
    std::ranges::copy_if(at_risk, std::back_inserter(unfit), [&](const SecondaryIndex& btree) {
        return (error.constraint_name != nullptr && pg::name_of(btree.index).name == error.constraint_name) ||
               has_long_entry(instance, btree);
    });
    const bool exceeds_page =
        error.message_id != nullptr && StringView(error.message_id).starts_with("index row requires");
    return unfit.empty() && exceeds_page ? at_risk : unfit;
}

// Returns whether any B-tree has been replaced.
bool replace_unfit_btrees(const catalog::Instance& instance, const ErrorData& error) {
    const Vector<SecondaryIndex> unfit = unfit_btrees(instance, error);
    for (const SecondaryIndex& btree : unfit) {
        const String name = pg::display_name(pg::name_of(btree.index));
        replace_btree(btree);
        pg::report(NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
                   text("index {} has been replaced, because a value is too long for a B-tree", name));
    }
    return !unfit.empty();
}

} // namespace

// Where the owner may not create objects in the schema, the extension's owner runs the statement. CREATE INDEX itself
// becomes the table's owner before it evaluates anything.
void create_index(Oid table, const Sql& statement) {
    if (pg::compat::may_create_in_schema(get_rel_namespace(table), pg::owner_of(table))) {
        generated::run_as_owner(table, statement);
    } else {
        generated::run_as_extension(statement);
    }
}

// Adding to a hash index takes time in proportion to the equal values that it has, so text gets a radix tree.
std::optional<Sql> method_for_long_values(const pg::ColumnType& type) {
    const Oid base = type.base().type;
    if ((base == TEXTOID || base == VARCHAROID) &&
        (type.collation == InvalidOid || get_collation_isdeterministic(type.collation))) {
        return Sql("spgist");
    }
    // An array or a row has a hash operator class even where its parts have none.
    const bool can_hash = lookup_type_cache(base, TYPECACHE_HASH_PROC)->hash_proc != InvalidOid;
    return can_hash ? std::optional(Sql("hash")) : std::nullopt;
}

// Most stores have no B-tree at risk, and are spared the subtransaction.
void write_despite_long_values(const catalog::Instance& instance, FunctionRef<void()> write) {
    while (!btrees_at_risk(instance).empty()) {
        ErrorData* error = pg::attempt(write);
        if (error == nullptr) {
            return;
        }
        if (error->sqlerrcode != ERRCODE_PROGRAM_LIMIT_EXCEEDED || !replace_unfit_btrees(instance, *error)) {
            ReThrowError(error);
        }
    }
    write();
}

// An empty B-tree has the server work out the types of the terms.
void create_replacements(Oid table, const String& name, const Sql& terms) {
    const QualifiedName empty{
        pg::name_of(table).schema,
        name.empty() ? ChooseRelationName(get_rel_name(table), nullptr, "idx", get_rel_namespace(table), false) : name};
    create_index(table, sql("CREATE INDEX {name} ON {table} ({terms}) WHERE false",
                            {{"name", Identifier{empty.name}}, {"table", pg::name_of(table)}, {"terms", terms}}));
    replace_btree({table, pg::find_relation(empty)});
}

bool has_lookup_index(Oid table, const Strings& names) {
    const pg::OpenRelation relation(table, AccessShareLock);
    const Vector<pg::Column> columns = pg::columns_of(relation->rd_att);
    Vector<int> positions;
    for (const String& name : names) {
        const pg::Column* column = pg::find_column(columns, name);
        positions.push_back(column == nullptr ? 0 : column->position);
    }
    return pg::find_index(relation, {positions.data(), positions.size()}) != InvalidOid ||
           std::ranges::all_of(names, [&](const String& name) {
               return name == column_name(Header::to) || leads_a_replacement(table, name);
           });
}

} // namespace cdc::store
