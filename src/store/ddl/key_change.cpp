#include "store/ddl/key_change.hpp"

#include "catalog/sink_marks.hpp"
#include "catalog/awaited.hpp"
#include "catalog/cursor.hpp"
#include "generated/generate.hpp"
#include "pg/error.hpp"
#include "store/ddl/column_relations.hpp"
#include "store/ddl/columns.hpp"
#include "store/ddl/follow.hpp"
#include "store/ddl/rekeying.hpp"
#include "store/ddl/retype.hpp"
#include "store/ddl/unshare.hpp"
#include "store/load/first_versions.hpp"
#include "store/load/sweep.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/shipped_past.hpp"
#include "store/schema/source.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;
using catalog::StoredColumn;

ReshapeListener reshape_listener = nullptr;

bool has_all(const Strings& whole, const Strings& part) {
    return std::all_of(part.begin(), part.end(), [&](const String& name) { return contains(whole, name); });
}

// The key's columns that a table still has.
Strings remaining_key(const Instance& instance, Oid table) {
    Strings names;
    for (const int i : instance.key_indexes()) {
        if (const StoredColumn& column = instance.columns[i];
            !column.dropped && get_attnum(table, column.name.c_str()) > 0) {
            names.push_back(column.name);
        }
    }
    return names;
}

bool key_holds(const Instance& instance, Oid table) {
    return remaining_key(instance, table) == instance.key_names() &&
           (!method_of(instance).sees_writes() || find_key_guard(table, instance.key_names()).defect.empty());
}

void check_new_key(const Instance& instance, const Strings& key) {
    if (key.size() >= INDEX_MAX_KEYS) {
        refuse_key(instance, key, ERRCODE_TOO_MANY_COLUMNS, text("it has more than {} columns", INDEX_MAX_KEYS - 1));
    }
    for (const String& name : key) {
        const StoredColumn* column = instance.find_column(name);
        if (column == nullptr || column->ignored) {
            refuse_key(
                instance, key, ERRCODE_INVALID_TABLE_DEFINITION,
                text("column \"{}\" {}", name, column == nullptr ? "is not captured" : "is in ignore_changes_to"));
        }
        pg::require_orderable(column->type.type);
    }
    if (!catalog::read_cursor(instance.id) && !has_all(key, instance.key_names())) {
        refuse_key(instance, key, ERRCODE_INVALID_TABLE_DEFINITION, "its first load is still to come");
    }
}

void alter_store_table(Oid table, const Sql& actions) {
    generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " " + actions);
}

// Only a column outside the key has a place in the change table for its old value.
void add_old_value_columns(const Rekeying& change) {
    for (const int i : change.lost()) {
        if (const std::optional<String> name = capture::old_value_column(change.to.columns[i])) {
            alter_store_table(change.to.change_table,
                              "ADD " + pg::Column{.name = *name, .type = change.to.columns[i].type}.declaration());
        }
    }
}

void drop_old_value_columns(const Rekeying& change) {
    for (const int i : change.gained()) {
        if (const std::optional<String> name = capture::old_value_column(change.from.columns[i])) {
            alter_store_table(change.to.change_table, Sql("DROP ") + Identifier{*name});
        }
    }
}

// The columns by which the current or the prior table is unique.
Strings unique_columns(const Instance& instance, Oid table) {
    Strings names = instance.key_names();
    if (table == instance.prior_table) {
        names.emplace_back("hdr__to_timestamp");
    }
    return names;
}

void index_store_table(Oid table, const Sql& kind, const Strings& columns) {
    generated::run_as_extension(
        sql("CREATE {kind} ON {table} ({columns})",
            {{"kind", kind}, {"table", pg::name_of(table)}, {"columns", column_list(columns)}}));
}

void drop_key_constraints(const Rekeying& change) {
    for (const Oid table : change.version_tables()) {
        if (pg::OpenRelation(table, NoLock)->rd_rel->relreplident == REPLICA_IDENTITY_INDEX) {
            alter_store_table(table, "REPLICA IDENTITY FULL");
        }
        for (const Oid index : unique_indexes_on(table, unique_columns(change.from, table))) {
            generated::run_as_owner(table, Sql("DROP INDEX ") + pg::name_of(index));
        }
        for (const int i : change.lost()) {
            alter_store_table(table, Sql("ALTER ") + Identifier{change.to.columns[i].name} + " DROP NOT NULL");
        }
    }
}

// The models that were declared under the old key go on finding rows by it.
void add_key_constraints(const Rekeying& change) {
    const Strings old_key = change.from.key_names();
    const bool is_looked_up = has_all(change.to.live_names(), old_key) && !has_all(old_key, change.to.key_names()) &&
                              !catalog::dependents_besides_sinks(change.to.id).empty();
    for (const Oid table : change.version_tables()) {
        for (const int i : change.gained()) {
            alter_store_table(table, Sql("ALTER ") + Identifier{change.to.columns[i].name} + " SET NOT NULL");
        }
        if (table == change.to.prior_table) {
            index_store_table(table, "UNIQUE INDEX", unique_columns(change.to, table));
        } else if (catalog::read_cursor(change.to.id)) {
            index_first_versions(change.to);
        }
        if (is_looked_up) {
            index_store_table(table, "INDEX", unique_columns(change.from, table));
        }
    }
}

// A first load that is under way begins again. Change rows may have moved, and some now make no version.
void reset_positions(const Instance& instance) {
    forget_key_texts(instance.id);
    if (std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance.id)) {
        cursor->file_stamp = 0;
        cursor->unversioned_lsn = std::max(cursor->unversioned_lsn, cursor->lsn);
        catalog::write_cursor(instance.id, *cursor);
    } else {
        Sweep::remove(instance.id, Sweep::load);
        pg::execute(Sql("DELETE FROM ") + pg::name_of(instance.current_table), {}, {.see = pg::See::latest});
    }
}

// The tables of runs are by the old key, and apply makes new ones.
void rekey(Instance& instance, const Strings& key) {
    check_new_key(instance, key);
    const generated::Generating owner(instance.owner());
    owner.settings().set("max_parallel_workers_per_gather", "0");
    complete_rows(instance, shared_columns(instance));
    reset_positions(instance);
    fill_null_keys(instance, key);
    const Rekeying change(instance, key);
    if (!change.lost().empty()) {
        require_no_overlap(change);
    }
    add_old_value_columns(change);
    rekey_changes(change);
    drop_old_value_columns(change);
    drop_key_constraints(change);
    rekey_versions(change);
    add_key_constraints(change);
    rekey_erasures(change.to, change.common_key());
    instance.columns = change.to.columns;
    for (const int i : change.lost()) {
        if (instance.columns[i].dropped) {
            release_type(instance, i);
        }
    }
}

} // namespace

bool keys_are_related(const Strings& a, const Strings& b) {
    return has_all(a, b) || has_all(b, a);
}

std::optional<Strings> key_for(const Instance& instance, Oid table, bool follows_primary) {
    const Strings key = instance.key_names();
    const bool holds = key_holds(instance, table);
    if (Strings primary = pg::primary_key_of(table).columns; follows_primary && !primary.empty()) {
        const Vector<Strings> sound = sound_keys(table);
        const auto is_own = [&](const Strings& other) { return has_all(other, key) && has_all(key, other); };
        return holds && std::any_of(sound.begin(), sound.end(), is_own) ? key : primary;
    }
    if (holds) {
        return key;
    }
    for (Strings& other : sound_keys(table)) {
        if (keys_are_related(other, key)) {
            return std::move(other);
        }
    }
    Strings rest = remaining_key(instance, table);
    return table == instance.source && !method_of(instance).sees_writes() && !rest.empty()
               ? std::optional(std::move(rest))
               : std::nullopt;
}

void change_key(ObjectId id, const Strings& key) {
    const Vector<int> old_key = catalog::get_instance(id).key_indexes();
    require_departed_shipped(catalog::get_instance(id));
    note_former_keys(id);
    change_columns(id, Views::stub, [&](Instance& instance) { rekey(instance, key); });
    catalog::ship_again(id, catalog::SinkMark::Action::replace);
    announce_reshaping(id, old_key);
}

void change_key_if_possible(ObjectId id, const Strings& key) {
    const Instance instance = catalog::get_instance(id);
    ErrorData* error = pg::attempt([&] { change_key(id, key); });
    if (error == nullptr) {
        return;
    }
    if (!contains(std::array{ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION, ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION},
                  ERRCODE_TO_CATEGORY(error->sqlerrcode)) ||
        !key_holds(instance, instance.source)) {
        ReThrowError(error);
    }
    pg::report(
        WARNING, error->sqlerrcode, error->message,
        {.hint = text("The history goes on by the key ({}), which is still unique.", join(instance.key_names()))});
}

void settle_key(ObjectId id, bool follows_primary) {
    const Instance instance = catalog::get_instance(id);
    if (!method_of(instance).can_compare() || catalog::awaits(id, catalog::Awaited::key)) {
        return;
    }
    const std::optional<Strings> key = key_for(instance, instance.source, follows_primary);
    if (!key) {
        for (const int i : instance.key_indexes()) {
            if (instance.columns[i].dropped) {
                refuse_drop_of_key(instance, instance.columns[i]);
            }
        }
        require_key(instance);
    } else if (*key != instance.key_names()) {
        change_key_if_possible(id, *key);
        follow_key(id);
    }
}

void listen_to_reshaping(ReshapeListener follow) {
    reshape_listener = follow;
}

void announce_reshaping(ObjectId instance, const Vector<int>& old_key) {
    reshape_listener(instance, old_key);
}

} // namespace cdc::store
