#include "transform/keep/erase.hpp"

#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "core/ascii.hpp"
#include "pg/error.hpp"
#include "pg/tokens.hpp"
#include "store/derived/derived_store.hpp"
#include "store/erase/blank.hpp"
#include "store/erase/purge.hpp"
#include "transform/keep/erase_changes.hpp"
#include "transform/keep/keeper.hpp"
#include "transform/query/lineage.hpp"

namespace cdc::transform {
namespace {

// The columns of the inputs that have lost values. With `through_models`, any of a model's may have.
Set<InputColumn> erased_columns(const Definition& definition, const Erasure& erasure, bool through_models) {
    Set<InputColumn> columns;
    for (int i = 0; i < std::ssize(definition.inputs); ++i) {
        const InputReading& input = definition.inputs[i];
        const bool is_source = input.source == erasure.source;
        const std::optional<catalog::Object> object = catalog::find_object(input.source);
        const bool is_indirect = through_models && !is_source && object &&
                                 instances_behind(*object).contains(catalog::find_object(erasure.source)->id);
        for (int j = 0; j < std::ssize(input.columns); ++j) {
            if (is_indirect ||
                (is_source && (erasure.ordinals.empty() || contains(erasure.ordinals, input.columns[j].ordinal)))) {
                columns.insert({i, j});
            }
        }
    }
    return columns;
}

// The columns of the result that are computed from some of these.
Strings columns_from(const Lineage& lineage, const Set<InputColumn>& inputs) {
    Strings names;
    for (const ColumnLineage& column : lineage.columns) {
        if (std::ranges::any_of(column.reads, [&](const InputColumn& read) { return inputs.contains(read); })) {
            names.push_back(column.name);
        }
    }
    return names;
}

const String* first_among(const Strings& names, const Strings& others) {
    const auto found = std::ranges::find_first_of(names, others);
    return found == names.end() ? nullptr : &*found;
}

Set<int> indexes_in(const catalog::Instance& store, const Strings& names) {
    Set<int> indexes;
    for (const String& name : names) {
        indexes.insert(store.find_column(name)->ordinal - 1);
    }
    return indexes;
}

// Whether each row of the result has values from only one row of an input.
bool reads_one_row(const Definition& definition, int input) {
    const Vector<StringView> tokens = pg::scan_tokens(definition.text);
    const String name = ResolvedQuery::input_name(input);
    int scans = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (lower_case(tokens[i]) == "over") {
            return false;
        }
        scans += name == tokens[i] && (i + 1 == tokens.size() || tokens[i + 1] != ".") ? 1 : 0;
    }
    return scans == 1;
}

// The condition that a row of the result comes from the erased row, if the result has copies of that row's key.
std::optional<Sql> trace(const Definition& definition, const Lineage& lineage, const Set<InputColumn>& erased,
                         const Erasure& erasure) {
    const int input = erased.begin()->first;
    if (input != erased.rbegin()->first || definition.inputs[input].source != erasure.source || erasure.key.empty() ||
        !reads_one_row(definition, input)) {
        return std::nullopt;
    }
    const catalog::Instance source = catalog::get_instance(catalog::find_object(erasure.source)->id);
    const Vector<ColumnReading>& read = definition.inputs[input].columns;
    Vector<Sql> terms;
    for (const int i : source.key_indexes()) {
        const auto part = std::ranges::find(read, i + 1, &ColumnReading::ordinal);
        const InputColumn wanted{input, static_cast<int>(part - read.begin())};
        const auto copy = std::ranges::find_if(
            lineage.columns, [&](const ColumnLineage& column) { return column.copy_of.contains(wanted); });
        if (copy == lineage.columns.end()) {
            return std::nullopt;
        }
        const pg::ColumnType type = source.columns[i].type.base();
        terms.push_back(
            sql("{column} {equals} {value}", {{"column", Identifier{copy->name}},
                                              {"equals", pg::equality_operator(type.type)},
                                              {"value", model::cast_to(Literal{erasure.key.at(terms.size())}, type)}}));
    }
    return join(terms, " AND ");
}

class OldVersions {
public:
    OldVersions(const catalog::Instance& store, const ResultShape& shape, TimestampTz first)
        : store_(store), shape_(shape), is_old_("hdr__from_timestamp < " + model::time_literal(first)) {}

    bool exist() const { return pg::execute(rows_where("true") + " LIMIT 1", {}, {.see = pg::See::latest}) > 0; }

    // Blanks these columns where the condition holds. If the key has one of them, it removes those keys instead.
    int64 erase(const Sql& condition, const Strings& columns, ChangeEraser& changes) const {
        const Strings key = model::names_of(shape_.key_type.fields());
        const bool removes = first_among(columns, key) != nullptr;
        pg::RowStore keys(store_.key());
        keys.add_all("SELECT DISTINCT * FROM (" + rows_where(condition) + ") v", {.see = pg::See::latest});
        keys.rewind();
        while (TupleTableSlot* row = keys.next()) {
            changes.add({model::copy_cells(shape_.key_type.fields(), pg::Row(row)), {}, {}, !removes});
        }
        int64 written = 0;
        for (const Oid table : {store_.prior_table, store_.current_table}) {
            written +=
                !removes
                    ? store::blank_versions(store_, table, indexes_in(store_, columns), is_old_ + " AND " + condition)
                    : static_cast<int64>(pg::execute(
                          sql("DELETE FROM {table} v USING hdr__keys k WHERE {same_key}",
                              {{"table", pg::name_of(table)}, {"same_key", pg::same_key(store_.key(), "v", "k")}}),
                          {}, keys.as_table("hdr__keys")));
        }
        return written;
    }

private:
    Sql rows_where(const Sql& condition) const {
        return sql(R"(
            SELECT {key} FROM {prior} WHERE {is_old} AND {condition}
            UNION ALL SELECT {key} FROM {current} WHERE {is_old} AND {condition})",
                   {{"key", column_list(store_.key_names())},
                    {"prior", pg::name_of(store_.prior_table)},
                    {"current", pg::name_of(store_.current_table)},
                    {"is_old", is_old_},
                    {"condition", condition}});
    }

    const catalog::Instance& store_;
    const ResultShape& shape_;
    Sql is_old_;
};

[[noreturn]] void fail_for_untraced(const String& column) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("its oldest versions may have the values in column \"{}\", and cannot be traced", column),
             {.detail = "They are older than the retained history of its inputs, and lack the erased row's key.",
              .hint = "Remove the transform with cdc_drop(drop_data => true), and declare it again."});
}

// The transform's problem may name a value.
void replace_problem(ObjectId transform, const String& problem) {
    catalog::Object latest = catalog::get_object(transform);
    if (latest.last_error != problem) {
        latest.last_error = problem;
        catalog::update_object(latest);
    }
}

void delete_errors(ObjectId transform) {
    catalog::execute("DELETE FROM cdc.errors WHERE object_id = $1", {transform});
}

} // namespace

bool reads_erased(const catalog::Object& transform, const Erasure& erasure) {
    return !erased_columns(Definition::of(transform), erasure, false).empty();
}

bool once_read(const catalog::Object& transform, const Erasure& erasure) {
    const pg::RunAs owner(catalog::owner_of(transform));
    const pg::LatestSnapshot snapshot;
    const std::optional<Progress> progress = read_progress(transform.id);
    return progress && progress->redefined_through != no_lsn && contains(progress->tables_read, erasure.source);
}

int64 erase_earlier_queries(const catalog::Object& transform) {
    const ObjectId id = catalog::store_of(transform.id);
    const std::optional<Progress> progress = read_progress(transform.id);
    if (id == 0 || !progress || progress->redefined_through == no_lsn) {
        return 0;
    }
    const catalog::Instance store = catalog::get_instance(id);
    Set<int> dropped;
    for (const catalog::StoredColumn& column : store.columns) {
        if (column.dropped && column.key_position == 0) {
            dropped.insert(column.ordinal - 1);
        }
    }
    const int64 purged = dropped.empty() ? 0 : store::purge_columns(store, dropped);
    return purged + blank_changes_through(store, progress->redefined_through);
}

int64 erase(const catalog::Object& transform, const Erasure& erasure) {
    const Definition definition = Definition::of(transform);
    const Lineage lineage = lineage_of(definition);
    const Set<InputColumn> erased = erased_columns(definition, erasure, true);
    const Strings columns = columns_from(lineage, erased);
    const ObjectId store_id = catalog::store_of(transform.id);
    int64 written = 0;
    delete_errors(transform.id);
    const pg::LatestSnapshot snapshot;
    Keeper keeper(transform);
    std::optional<ChangeEraser> changes;
    const auto note_key = [&](const RewrittenKey& key) { changes->add(key); };
    keeper.report_to(note_key);
    if (store_id != 0) {
        changes.emplace(store_id, keeper.shape());
        const catalog::Instance store = catalog::get_instance(store_id);
        const TimestampTz first = keeper.first_instant();
        const OldVersions old(store, keeper.shape(), std::min(first, erasure.kept_from));
        if (!columns.empty() && old.exist()) {
            if (const std::optional<Sql> is_traced = trace(definition, lineage, erased, erasure)) {
                written += old.erase(*is_traced, columns, *changes);
            } else if (erasure.first_seen < first) {
                fail_for_untraced(columns.front());
            }
        }
    }
    const bool has_erased_old = written > 0;
    keeper.restate_from(has_erased_old ? DT_NOBEGIN : erasure.first_seen);
    const Lsn applied = catalog::require_cursor(transform.id, snapshot).lsn;
    const model::Outcome outcome = keeper.apply(applied, applied);
    if (has_erased_old) {
        outdate_readers(store_id);
    }
    replace_problem(transform.id, outcome.problem);
    written += outcome.changes + (changes ? changes->finish(columns) : 0);
    return written + (once_read(transform, erasure) ? erase_earlier_queries(transform) : 0);
}

int64 purge(const catalog::Object& transform, const Erasure& erasure) {
    const Definition definition = Definition::of(transform);
    const Strings columns = columns_from(lineage_of(definition), erased_columns(definition, erasure, false));
    if (const String* part = first_among(columns, definition.key)) {
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, text("its key column \"{}\" reads the column", *part),
                 {.hint = "Replace the transform, or remove it with cdc_drop(drop_data => true)."});
    }
    std::ranges::for_each(totals_tables(transform.id), delete_rows);
    delete_rows(bad_keys_table(transform.id));
    if (std::optional<Progress> progress = read_progress(transform.id)) {
        progress->is_outdated = true;
        progress->failure.clear();
        write_progress(transform.id, *progress);
    }
    delete_errors(transform.id);
    if (!transform.due) {
        replace_problem(transform.id, {});
    }
    int64 written = erase_earlier_queries(transform);
    if (columns.empty()) {
        return written;
    }
    const Sql blanks = join_each(columns, [](const String& name) { return Sql(Identifier{name}) + " = NULL"; });
    written += static_cast<int64>(
        pg::execute(sql("UPDATE ONLY {table} SET {blanks} WHERE num_nonnulls({columns}) > 0",
                        {{"table", pg::name_of(catalog::find_relation(transform.id, catalog::role::table))},
                         {"blanks", blanks},
                         {"columns", column_list(columns)}}),
                    {}, {.see = pg::See::latest, .as_table_owner = true}));
    const ObjectId store_id = catalog::store_of(transform.id);
    if (const std::optional<catalog::Cursor> cursor = store_id == 0 ? std::nullopt : catalog::read_cursor(store_id)) {
        const catalog::Instance store = catalog::get_instance(store_id);
        written += store::purge_columns(store, indexes_in(store, columns));
        store::set_derived_history(store_id, cursor->history_from, cursor->lsn,
                                   cursor->remote_lsn == no_lsn ? std::nullopt : std::optional(cursor->remote_lsn));
        outdate_readers(store_id);
    }
    return written;
}

} // namespace cdc::transform
