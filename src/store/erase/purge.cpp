#include "store/erase/purge.hpp"

#include "store/erase/shipped.hpp"
#include "catalog/object.hpp"
#include "catalog/snapshots.hpp"
#include "core/ascii.hpp"
#include "pg/error.hpp"
#include "pg/tokens.hpp"
#include "store/erase/blank.hpp"
#include "store/erase/named.hpp"

extern "C" {
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/pg_attribute.h"
#include "utils/syscache.h"
}

namespace cdc::store {
namespace {

// Dropping the columns waited for the source's writers, so only this transaction can have uncommitted values of them.
int64 purge_changes(const catalog::Instance& instance, const Set<int>& indexes) {
    const capture::ChangeLayout layout(instance, pg::OpenRelation(instance.change_table, RowExclusiveLock));
    const pg::LatestSnapshot snapshot;
    const auto never = [](const Omission&) { return false; };
    const auto nothing = [](const catalog::StoredColumn&, std::optional<NullableDatum>) {
        return NullableDatum{0, true};
    };
    ChangeCompleter completer(instance, never);
    const pg::Scratch per_row;
    int64 purged = 0;
    const auto purge = [&](TupleTableSlot* row, const Commit& commit) {
        per_row.reset();
        const pg::InContext scope(per_row);
        const Vector<Completion> values = blanking_of(instance, layout, pg::Row(row), indexes, nothing);
        if (values.empty()) {
            return;
        }
        if (commit.lsn == last_lsn) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "cannot purge the column: this transaction has changed rows that had it",
                     {.hint = "Commit first."});
        }
        completer.complete(commit.lsn, row->tts_tid, values);
        ++purged;
    };
    scan_changes(instance, layout,
                 {.snapshot = snapshot, .range = {.after = catalog::before_snapshots}, .with_own_changes = true},
                 purge);
    completer.finish();
    return purged;
}

// The server keeps samples of a column, and the default that it was added with for the rows that predate it. Each such
// row has a NULL of its own by now, so the lock that changes a column's statistics target is enough.
void purge_attribute(Oid table, const String& name) {
    LockRelationOid(table, ShareUpdateExclusiveLock);
    const pg::OpenRelation attributes(AttributeRelationId, RowExclusiveLock);
    HeapTuple row = SearchSysCacheCopyAttName(table, name.c_str());
    if (row == nullptr) {
        return;
    }
    const auto* attribute = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row));
    RemoveStatistics(table, attribute->attnum);
    if (attribute->atthasmissing) {
        std::array<int, 2> numbers{Anum_pg_attribute_atthasmissing, Anum_pg_attribute_attmissingval};
        std::array<Datum, 2> values{BoolGetDatum(false), 0};
        std::array<bool, 2> nulls{false, true};
        CatalogTupleUpdate(attributes, &row->t_self,
                           heap_modify_tuple_by_cols(row, attributes->rd_att, numbers.size(), numbers.data(),
                                                     values.data(), nulls.data()));
    }
    CommandCounterIncrement();
}

// A token as the name that it stands for, if it is one.
String name_in(StringView token) {
    return token.starts_with('"') ? pg::parse_identifier(token) : lower_case(token);
}

// Replaces a command's strings, and the numbers of a default. Other numbers are mostly the modifiers of types.
String without_constants(const String& command, const Vector<StringView>& tokens) {
    String result;
    const char* copied = command.data();
    bool is_in_default = false;
    for (const StringView token : tokens) {
        is_in_default = is_in_default || lower_case(token) == "default";
        const bool is_string = token.ends_with('\'') || (token.starts_with('$') && token.ends_with('$'));
        const bool is_number = token.find_first_of("0123456789") == (token.starts_with('.') ? 1U : 0U);
        if (is_string || (is_in_default && is_number)) {
            result += StringView(copied, token.data());
            result += "'...'";
            copied = token.data() + token.size();
        }
    }
    return result += copied;
}

// Goes from the last command to the first, so that a rename tells the name that the column had before.
void purge_ddl_log(ObjectId id, Strings names) {
    const Sql commands = "SELECT command FROM cdc.ddl_log WHERE object_id = $1 ORDER BY ddl_lsn DESC, ctid DESC";
    for (const pg::Row& row : catalog::query(commands, {id})) {
        const auto command = row.get<String>(0);
        const Vector<StringView> tokens = pg::scan_tokens(command);
        bool names_it = false;
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            if (contains(names, name_in(tokens[i]))) {
                names_it = true;
                if (i >= 2 && lower_case(tokens[i - 1]) == "to") {
                    names.push_back(name_in(tokens[i - 2]));
                }
            }
        }
        if (const String purged = without_constants(command, tokens); names_it && purged != command) {
            catalog::execute("UPDATE cdc.ddl_log SET command = $3 WHERE object_id = $1 AND command = $2",
                             {id, command, purged});
        }
    }
}

} // namespace

int64 purge_columns(const catalog::Instance& instance, const Set<int>& indexes) {
    catalog::hold_tables(instance.id);
    purge_in_targets(instance, indexes);
    int64 purged = purge_changes(instance, indexes);
    remove_runs_of(instance, indexes, "true");
    purged += blank_versions(instance, instance.prior_table, indexes, "true");
    purged += blank_versions(instance, instance.current_table, indexes, "true");
    Vector<Oid> tables{instance.change_table, instance.current_table};
    if (instance.keeps_history()) {
        tables.push_back(instance.prior_table);
    }
    for (const SharedColumn& column : shared_columns(instance)) {
        if (indexes.contains(column.index)) {
            tables.push_back(column.table);
        }
    }
    Strings names;
    for (const int i : indexes) {
        const catalog::StoredColumn& column = instance.columns[i];
        for (const Oid table : tables) {
            purge_attribute(table, column.name);
        }
        if (const std::optional<String> old = capture::old_value_column(column)) {
            purge_attribute(instance.change_table, *old);
        }
        names.push_back(source_name_of(column));
    }
    purge_ddl_log(instance.id, std::move(names));
    return purged;
}

} // namespace cdc::store
