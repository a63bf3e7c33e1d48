#include "transform/keep/erase.hpp"

#include "store/schema/imports.hpp"
#include "capture/clock.hpp"
#include "catalog/sink_marks.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "store/derived/derived_store.hpp"
#include "store/erase/blank.hpp"
#include "store/erase/purge.hpp"
#include "transform/keep/erase_changes.hpp"
#include "transform/keep/applier.hpp"
#include "transform/keep/restated_keys.hpp"
#include "transform/keep/origins.hpp"

namespace cdc::transform {
namespace {

bool is_erased(const String& source, int32 ordinal, const Erasure& erasure) {
    return source == erasure.source && (erasure.ordinals.empty() || contains(erasure.ordinals, ordinal));
}

// Whether an input is a model that may have taken values from the erased table, in any of its columns.
bool passes_on(const String& source, const Erasure& erasure) {
    const std::optional<catalog::Object> input = catalog::find_object(source);
    if (source == erasure.source || !input) {
        return source != erasure.source;
    }
    const ObjectId upstream = catalog::transform_of(input->id);
    return instances_behind(*input).contains(catalog::find_object(erasure.source)->id) ||
           (upstream != 0 && once_read(catalog::get_object(upstream), erasure));
}

// The origins that have lost values. With `through_models`, any that is a model's may have.
Vector<ColumnOrigin> erased_origins(const Origins& origins, const Erasure& erasure, bool through_models) {
    Vector<ColumnOrigin> erased;
    Map<String, bool> is_indirect;
    for (const ColumnOrigin& origin : origins.columns) {
        if (!is_indirect.contains(origin.source)) {
            is_indirect[origin.source] = through_models && passes_on(origin.source, erasure);
        }
        if (origin.is_read && (is_indirect[origin.source] || is_erased(origin.source, origin.ordinal, erasure))) {
            erased.push_back(origin);
        }
    }
    return erased;
}

Strings columns_from(const Vector<ColumnOrigin>& origins) {
    Strings names;
    for (const ColumnOrigin& origin : origins) {
        if (!contains(names, origin.column)) {
            names.push_back(origin.column);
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

// Whether a store's column has had its values all along. One that was dropped and added again has not.
bool is_lasting(const catalog::Instance& store, const String& name) {
    return store.find_column(name) != nullptr &&
           std::ranges::none_of(store.columns, [&](const catalog::StoredColumn& each) {
               return each.dropped && each.original_of == 0 && each.misfit_of == 0 &&
                      each.name.view().starts_with(text("{}__", name).view());
           });
}

catalog::Instance erased_table(const Erasure& erasure) {
    return catalog::get_instance(catalog::find_object(erasure.source)->id);
}

// The columns that were dropped since an earlier query are purged whole.
Vector<ColumnOrigin> erased_in_live_columns(const catalog::Instance& store, const Origins& origins,
                                            const Erasure& erasure) {
    Vector<ColumnOrigin> erased;
    std::ranges::copy_if(erased_origins(origins, erasure, true), std::back_inserter(erased),
                         [&](const ColumnOrigin& origin) { return store.find_column(origin.column) != nullptr; });
    return erased;
}

// The store's columns that have copies of the erased row's key, if the erased values come from that row alone.
std::optional<Strings> copies_of_key(const catalog::Instance& store, const Origins& origins,
                                     const Vector<ColumnOrigin>& erased, const Erasure& erasure) {
    const auto is_direct = [&](const ColumnOrigin& origin) {
        return origin.source == erasure.source && (origin.is_single || erasure.key.empty());
    };
    if (!std::ranges::all_of(erased, is_direct)) {
        return std::nullopt;
    }
    Strings copies;
    for (const int i : erasure.key.empty() ? Vector<int>() : erased_table(erasure).key_indexes()) {
        const auto copy = std::ranges::find_if(origins.columns, [&](const ColumnOrigin& origin) {
            return origin.is_copy && origin.source == erasure.source && origin.ordinal == i + 1 &&
                   is_lasting(store, origin.column);
        });
        if (copy == origins.columns.end()) {
            return std::nullopt;
        }
        copies.push_back(copy->column);
    }
    return copies;
}

// The condition that a version comes from the erased row, if the result has such copies.
std::optional<Sql> trace(const catalog::Instance& store, const Origins& origins, const Vector<ColumnOrigin>& erased,
                         const Erasure& erasure) {
    const std::optional<Strings> copies = copies_of_key(store, origins, erased, erasure);
    if (!copies || copies->empty()) {
        return copies ? std::optional(Sql("true")) : std::nullopt;
    }
    Vector<Sql> terms;
    for (const pg::Column& part : erased_table(erasure).key()) {
        const pg::ColumnType type = part.type.base();
        terms.push_back(
            sql("{column} {equals} {value}", {{"column", Identifier{copies->at(terms.size())}},
                                              {"equals", pg::equality_operator(type.type)},
                                              {"value", model::cast_to(Literal{erasure.key.at(terms.size())}, type)}}));
    }
    return join(terms, " AND ");
}

// Where a store's versions expire, the targets of its sinks have some that neither restating nor erasing here can
// reach. A mark may also hit versions that the store still has, so those are shipped again.
void erase_in_targets(const catalog::Object& transform, const Vector<Origins>& queries, const Erasure& erasure,
                      TimestampTz first) {
    using Action = catalog::SinkMark::Action;
    const ObjectId id = catalog::store_of(transform.id);
    const Vector<ObjectId> sinks = catalog::sinks_of(id);
    const std::optional<catalog::Cursor> cursor = sinks.empty() ? std::nullopt : catalog::read_cursor(id);
    if (!cursor || (cursor->history_from <= store::history_began(id) &&
                    !catalog::get_object(id).options.has("history_retention"))) {
        return;
    }
    const catalog::Instance store = catalog::get_instance(id);
    Strings untraced;
    for (const Origins& origins : queries) {
        const Vector<ColumnOrigin> erased = erased_in_live_columns(store, origins, erasure);
        const Strings columns = columns_from(erased);
        const std::optional<Strings> copies = copies_of_key(store, origins, erased, erasure);
        if (!copies) {
            untraced = columns;
        }
        if (!copies || columns.empty()) {
            continue;
        }
        const bool removes = first_among(columns, store.key_names()) != nullptr;
        const TimestampTz until = std::min(erasure.kept_from, capture::clock::draw());
        catalog::SinkMark mark{.action = removes ? Action::forget : Action::blank,
                               .key = {erasure.key.begin(), erasure.key.end()},
                               .until = removes ? until - 1 : until};
        for (const String& name : *copies) {
            mark.key_ordinals.push_back(store.find_column(name)->ordinal);
        }
        for (const String& name : removes ? Strings() : columns) {
            mark.ordinals.push_back(store.find_column(name)->ordinal);
        }
        catalog::mark_for_sinks(id, mark);
        if (*copies == store.key_names() && is_shipped_by_key(store)) {
            catalog::mark_for_sinks(id, {Action::changed, mark.key});
        } else {
            catalog::ship_again(id, Action::replace);
        }
    }
    if (untraced.empty() || (erasure.first_seen >= first && !erasure.may_be_older)) {
        return;
    }
    for (const ObjectId sink : sinks) {
        pg::report(WARNING, ERRCODE_WARNING,
                   text("the target of {} may keep the erased values in ({}) of {}",
                        catalog::get_object(sink).display(), join(untraced), transform.display()),
                   {.detail = "Versions that have expired here lack the erased row's key, and cannot be traced.",
                    .hint = "Update or delete those versions in the target."});
    }
}

[[noreturn]] void fail_for_untraced(const String& column) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("its oldest versions may have the values in column \"{}\", and cannot be traced", column),
             {.detail = "They are older than the retained history of its inputs, and lack the erased row's key.",
              .hint = "Remove the transform with cdc_drop(drop_data => true), and declare it again."});
}

// The versions that began before an instant, and may have the erased values.
class OldVersions {
public:
    OldVersions(const catalog::Instance& store, const Erasure& erasure, TimestampTz first)
        : store_(store), erasure_(erasure), first_(first) {}

    // The versions that had ended by `first`. A version that lasts beyond is what the query gives over retained rows.
    Sql have_ended(Oid table) const {
        return sql("hdr__from_timestamp < {kept} AND ({end} <= {first} OR "
                   "hdr__operation IN ('D', 'd') AND hdr__from_timestamp <= {first})",
                   {{"kept", model::time_literal(erasure_.kept_from)},
                    {"end", table == store_.prior_table ? Sql("hdr__to_timestamp") : model::time_literal(DT_NOEND)},
                    {"first", model::time_literal(first_)}});
    }

    // Erases by the present query. If the key has one of the columns, it removes the traced keys.
    int64 erase(const Origins& origins, const ResultShape& shape, ChangeEraser& changes) const {
        const Vector<ColumnOrigin> erased = erased_origins(origins, erasure_, true);
        const Strings columns = columns_from(erased);
        Sql is_old = "hdr__from_timestamp < " + model::time_literal(std::min(first_, erasure_.kept_from));
        if (columns.empty() || !exist([&](Oid) { return is_old; })) {
            return 0;
        }
        const std::optional<Sql> is_traced = trace(store_, origins, erased, erasure_);
        if (!is_traced) {
            if (erasure_.first_seen < first_ ||
                (erasure_.may_be_older && exist([&](Oid table) { return have_ended(table); }))) {
                fail_for_untraced(columns.front());
            }
            return 0;
        }
        const bool removes = first_among(columns, store_.key_names()) != nullptr;
        Sql condition = is_old + " AND " + *is_traced;
        pg::RowStore keys(store_.key());
        keys.add_all("SELECT DISTINCT * FROM (" + keys_where([&](Oid) { return condition; }) + ") v",
                     {.see = pg::See::latest});
        keys.rewind();
        while (TupleTableSlot* row = keys.next()) {
            changes.add({model::copy_cells(shape.key_type.fields(), pg::Row(row)), {}, {}, !removes});
        }
        int64 written = 0;
        for (const Oid table : {store_.prior_table, store_.current_table}) {
            written +=
                !removes ? store::blank_versions(store_, table, indexes_in(store_, columns), condition)
                         : static_cast<int64>(pg::execute(
                               sql("DELETE FROM {table} v USING hdr__keys k WHERE {same_key}",
                                   {{"table", pg::name_of(table)}, {"same_key", pg::same_key(store_.key(), "v", "k")}}),
                               {}, keys.as_table("hdr__keys")));
        }
        return written;
    }

    // Erases by an earlier query, which wrote some of the versions that have ended.
    int64 erase_ended(const Origins& origins) const {
        const Vector<ColumnOrigin> erased = erased_in_live_columns(store_, origins, erasure_);
        const Strings columns = columns_from(erased);
        if (columns.empty() || (erasure_.first_seen >= first_ && !erasure_.may_be_older) ||
            !exist([&](Oid table) { return have_ended(table); })) {
            return 0;
        }
        const std::optional<Sql> is_traced = trace(store_, origins, erased, erasure_);
        if (!is_traced) {
            fail_for_untraced(columns.front());
        }
        int64 written = 0;
        for (const Oid table : {store_.prior_table, store_.current_table}) {
            Sql condition = have_ended(table) + " AND " + *is_traced;
            written +=
                first_among(columns, store_.key_names()) == nullptr
                    ? store::blank_versions(store_, table, indexes_in(store_, columns), condition)
                    : static_cast<int64>(pg::execute("DELETE FROM " + Sql(pg::name_of(table)) + " WHERE " + condition,
                                                     {}, {.see = pg::See::latest}));
        }
        return written;
    }

private:
    Sql keys_where(FunctionRef<Sql(Oid table)> condition) const {
        const auto keys_in = [&](Oid table) {
            return sql("SELECT {key} FROM {table} WHERE {condition}", {{"key", column_list(store_.key_names())},
                                                                       {"table", pg::name_of(table)},
                                                                       {"condition", condition(table)}});
        };
        return keys_in(store_.prior_table) + " UNION ALL " + keys_in(store_.current_table);
    }

    bool exist(FunctionRef<Sql(Oid table)> condition) const {
        return pg::execute(keys_where(condition) + " LIMIT 1", {}, {.see = pg::See::latest}) > 0;
    }

    const catalog::Instance& store_;
    const Erasure& erasure_;
    TimestampTz first_;
};

// Changes may outlast their versions, and then nothing tells which of them have the values.
int64 erase_unversioned_changes(const catalog::Instance& store, const Erasure& erasure) {
    const catalog::Cursor cursor = catalog::require_cursor(store.id, pg::LatestSnapshot());
    return cursor.history_from >= cursor.min_lsn && (erasure.may_be_older || erasure.first_seen <= cursor.history_from)
               ? blank_changes_through(store, cursor.history_from)
               : 0;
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
    return std::ranges::any_of(Definition::of(transform).inputs, [&](const InputReading& input) {
        return std::ranges::any_of(input.columns, [&](const ColumnReading& column) {
            return is_erased(input.source, column.ordinal, erasure);
        });
    });
}

bool once_read(const catalog::Object& transform, const Erasure& erasure) {
    const pg::RunAs owner(catalog::owner_of(transform));
    const pg::LatestSnapshot snapshot;
    const std::optional<Progress> progress = read_progress(transform.id);
    return progress && progress->redefined_through != no_lsn && contains(progress->tables_read, erasure.source);
}

bool has_earlier_rows(const catalog::Object& transform, const Erasure& erasure) {
    const pg::RunAs owner(catalog::owner_of(transform));
    const pg::LatestSnapshot snapshot;
    const std::optional<Progress> progress = read_progress(transform.id);
    return progress && contains(progress->tables_read, erasure.source) && awaits_redefinition(transform, *progress);
}

int64 erase_earlier_queries(const catalog::Object& transform, const Erasure& erasure) {
    const ObjectId id = catalog::store_of(transform.id);
    const std::optional<Progress> progress = read_progress(transform.id);
    if (id == 0 || !progress || progress->redefined_through == no_lsn) {
        return 0;
    }
    const catalog::Instance store = catalog::get_instance(id);
    const State state = Definition::of(catalog::get_object(transform.id)).state;
    int64 versions = 0;
    for (const Origins& origins : state.kept_until ? state.origins : Vector<Origins>()) {
        versions += OldVersions(store, erasure, *state.kept_until).erase_ended(origins);
    }
    if (versions > 0) {
        catalog::ship_again(id, catalog::SinkMark::Action::replace);
        outdate_readers(id);
    }
    if (state.kept_until) {
        Vector<Origins> earlier = state.origins;
        earlier.pop_back();
        erase_in_targets(transform, earlier, erasure, *state.kept_until);
    }
    Set<int> dropped;
    for (const catalog::StoredColumn& column : store.columns) {
        if (column.dropped && column.key_position == 0) {
            dropped.insert(column.ordinal - 1);
        }
    }
    const int64 purged = dropped.empty() ? 0 : store::purge_columns(store, dropped);
    return versions + purged + blank_changes_through(store, progress->redefined_through);
}

int64 erase(const catalog::Object& transform, const Erasure& erasure, FunctionRef<void(const Strings&)> note_key) {
    const Origins origins = origins_of(Definition::of(transform));
    const Strings columns = columns_from(erased_origins(origins, erasure, true));
    const ObjectId store_id = catalog::store_of(transform.id);
    int64 written = 0;
    delete_errors(transform.id);
    const pg::LatestSnapshot snapshot;
    Applier applier(transform);
    std::optional<ChangeEraser> changes;
    const auto note_rewritten = [&](const RewrittenKey& rewritten) {
        changes->add(rewritten);
        const bool has_null = std::ranges::any_of(rewritten.key, &NullableDatum::isnull);
        note_key(has_null ? Strings() : applier.shape().key_type.to_text(rewritten.key));
    };
    applier.report_to(note_rewritten);
    if (store_id != 0) {
        changes.emplace(store_id, applier.shape());
        const catalog::Instance store = catalog::get_instance(store_id);
        written += OldVersions(store, erasure, applier.first_instant()).erase(origins, applier.shape(), *changes);
        erase_in_targets(transform, {origins}, erasure, applier.first_instant());
    }
    const bool has_erased_old = written > 0;
    applier.restate_from(has_erased_old ? DT_NOBEGIN : erasure.first_seen);
    const Lsn applied = catalog::require_cursor(transform.id, snapshot).lsn;
    const model::Outcome outcome = applier.apply(applied, applied);
    if (has_erased_old) {
        catalog::ship_again(store_id, catalog::SinkMark::Action::replace);
        outdate_readers(store_id);
    }
    replace_problem(transform.id, outcome.problem);
    written += outcome.changes + (changes ? changes->finish(columns) : 0);
    if (store_id != 0 && !columns.empty()) {
        written += erase_unversioned_changes(catalog::get_instance(store_id), erasure);
    }
    return written + (once_read(transform, erasure) ? erase_earlier_queries(transform, erasure) : 0);
}

int64 purge(const catalog::Object& transform, const Erasure& erasure) {
    const Definition definition = Definition::of(transform);
    const Strings columns = columns_from(erased_origins(origins_of(definition), erasure, false));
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
    int64 written = erase_earlier_queries(transform, erasure);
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
