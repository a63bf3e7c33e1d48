// The timeline engine. Appending, filling, rebuilding, verifying and forgetting are one pass: read the timelines of
// some keys, let the kind's rules say which rows each should have, and hand the difference to an output.
#include "catalog/cursor.hpp"
#include "model/engine/basis.hpp"
#include "model/engine/journal.hpp"
#include "model/base/key_cache.hpp"
#include "model/engine/left_out.hpp"
#include "model/base/model.hpp"
#include "model/engine/problems.hpp"
#include "model/engine/outputs.hpp"
#include "model/engine/table.hpp"
#include "model/engine/traces.hpp"
#include "pg/error.hpp"
#include "catalog/progress.hpp"
#include "catalog/dependencies.hpp"
#include "store/read/restated.hpp"

namespace cdc::model {
namespace {

// Objects that can't move, each with a destructor that runs in the reverse order of their making.
template <class T>
class Stack {
public:
    Stack() = default;
    Stack(const Stack&) = delete;
    Stack& operator=(const Stack&) = delete;
    ~Stack() {
        std::for_each(items_.rbegin(), items_.rend(), [](T* item) { std::destroy_at(item); });
    }

    template <class... Arguments>
    void add(Arguments&&... arguments) {
        items_.push_back(pg::make<T>(std::forward<Arguments>(arguments)...));
    }
    T& operator[](std::size_t index) const { return *items_[index]; }

private:
    Vector<T*> items_;
};

Sql stored_keys(const Plan& plan, const Stage& stage) {
    const auto keys_in = [&](const Rules* rules) {
        const Layout& layout = rules->layout;
        const Field& first = layout.columns[layout.key.front()].field;
        const Cell ghost = layout.ghost.empty() ? Cell{0, true} : layout.ghost[layout.key.front()];
        return sql("SELECT {key} FROM ONLY {table} WHERE {is_no_ghost}",
                   {{"key", column_list(layout.names(layout.key))},
                    {"table", pg::name_of(plan.table(layout))},
                    {"is_no_ghost", ghost.isnull ? Sql("true")
                                                 : Sql(Identifier{first.name}) + " <> " +
                                                       Literal{pg::to_text(first.type.type, ghost.value)}}});
    };
    return join_each(stage.tables, keys_in, " UNION ALL ");
}

struct PassHooks {
    FunctionRef<Output&(std::size_t table)> output;
    FunctionRef<bool(Timeline&)> begin_key; // false passes over it
    FunctionRef<void(const Timeline&, const Vector<Skip>&)> end_key;
};

// The stored rows of each table. An abridged timeline is extended until all the rules can go on from it.
// Empty if the key turns out to be passed over.
Vector<StoredRows> read_stored_rows(const Stage& stage, const Stack<Target>& targets, Timeline& timeline) {
    Vector<StoredRows> stored;
    while (stored.size() < stage.tables.size()) {
        Rules& rules = *stage.tables[stored.size()];
        stored.push_back(targets[stored.size()].read(timeline, rules.needed(timeline)));
        if (timeline.is_abridged && !rules.can_continue(timeline, stored.back().rows)) {
            stored.clear();
            if (!stage.timelines->extend(timeline)) {
                break;
            }
        }
    }
    return stored;
}

void run_pass(const Plan& plan, const Stage& stage, const Extent& extent, OnError on_error, const PassHooks& hooks) {
    Assert(ActiveSnapshotSet() && !stage.tables.empty());
    Stack<Target> targets;
    for (Rules* rules : stage.tables) {
        targets.add(plan.table(rules->layout), rules->layout, GetActiveSnapshot());
        rules->open(extent);
    }
    stage.timelines->read(extent, stored_keys(plan, stage), on_error, [&](Timeline& timeline) {
        if (!hooks.begin_key(timeline)) {
            return;
        }
        Vector<Skip> skips;
        const Vector<StoredRows> stored = read_stored_rows(stage, targets, timeline);
        if (stored.empty()) {
            return;
        }
        for (std::size_t i = 0; i < stage.tables.size(); ++i) {
            stage.tables[i]->prepare(timeline, stored[i].rows);
        }
        for (std::size_t i = 0; i < stage.tables.size(); ++i) {
            Rules& rules = *stage.tables[i];
            const Rows wanted = rules.rows(timeline, stored[i].rows, skips);
            targets[i].reconcile(stored[i], wanted, hooks.output(i));
            if (stored[i].may_have_older && rules.overwrites_older(stored[i].rows, wanted)) {
                targets[i].update_older([&](Cells row) { rules.overwrite_older(row, wanted); }, hooks.output(i));
            }
        }
        hooks.end_key(timeline, skips);
    });
    for (Rules* rules : stage.tables) {
        rules->close();
    }
}

Counts write_pass(const Plan& plan, const Stage& stage, const Extent& extent, OnError on_error,
                  catalog::Progress* progress) {
    for (const Rules* rules : stage.tables) {
        LockRelationOid(plan.table(rules->layout), RowExclusiveLock);
    }
    const pg::LatestSnapshot snapshot;
    Problems problems(plan.object, *stage.timelines, snapshot);
    Counts own;
    Counts others;
    Stack<WritingOutput> outputs;
    for (const Rules* rules : stage.tables) {
        outputs.add(plan.object, rules->layout,
                    StringView(rules->layout.role) == plan.layouts().front()->role ? own : others);
    }
    // A key's problem may lie in a row that didn't change.
    const auto begin_key = [&](Timeline& timeline) {
        return !timeline.is_abridged || (timeline.is_appended && !problems.has(timeline.key)) ||
               stage.timelines->read_in_full(timeline);
    };
    run_pass(plan, stage, extent, on_error,
             {[&](std::size_t table) -> Output& { return outputs[table]; }, begin_key,
              [&](const Timeline& timeline, const Vector<Skip>& skips) {
                  problems.record(timeline, skips);
                  if (progress != nullptr) {
                      progress->step();
                  }
              }});
    for (std::size_t i = stage.tables.size(); i > 0; --i) {
        outputs[i - 1].finish();
    }
    return own;
}

// Bad rows are rare, so the first try expects none.
Counts write_stage(const Plan& plan, const Stage& stage, const Extent& extent) {
    std::optional<catalog::Progress> shown;
    catalog::Progress* progress = extent.is_everything()
                                      ? &shown.emplace(plan.object.id, std::max(stage.timelines->expected_keys(), 1.0))
                                      : nullptr;
    if (!stage.timelines->can_fail()) {
        return write_pass(plan, stage, extent, OnError::raise, progress);
    }
    Counts counts;
    ErrorData* error = pg::attempt([&] { counts = write_pass(plan, stage, extent, OnError::raise, progress); });
    if (error != nullptr && !is_data_error(error)) {
        ReThrowError(error);
    }
    return error == nullptr ? counts : write_pass(plan, stage, extent, OnError::skip, progress);
}

Counts write(const Plan& plan, const Extent& extent) {
    if (extent.is_everything()) {
        Problems::clear(plan.object.id);
    }
    Counts counts;
    for (const Stage& stage : plan.design.stages) {
        const Counts more = write_stage(plan, stage, extent);
        counts = {counts.written + more.written, counts.removed + more.removed};
        if (extent.is_everything()) {
            index_filled_tables(plan, stage);
        }
    }
    if (extent.is_everything() && counts.written > 0) {
        for (const Layout* layout : plan.layouts()) {
            analyze_unless_busy(plan.table(*layout));
        }
    }
    return counts;
}

Vector<Unread> unread_by(const Plan& plan) {
    Vector<Unread> unread;
    for (const catalog::Object& followed : followed_models(plan)) {
        unread.emplace_back(plan.object.id, followed.id);
    }
    return unread;
}

bool must_start_over(const Vector<Unread>& unread) {
    return std::any_of(unread.begin(), unread.end(), [](const Unread& each) { return each.must_start_over(); });
}

void note_how_far_read(Plan& plan, const Extent& extent) {
    Lsn farthest = extent.through;
    if (plan.design.stages.front().timelines->abridges()) {
        for (const catalog::Object& followed : followed_models(plan)) {
            farthest = std::max(farthest, catalog::read_cursor(followed.id).value_or(catalog::Cursor{}).lsn);
        }
    }
    plan.definition.state.read_until = farthest > extent.through ? std::optional(farthest) : std::nullopt;
}

// Passes again for as long as the tables turn out to need more columns.
Counts write_and_grow(catalog::Object& model, Plan& plan, const Extent& extent) {
    check_stack_depth();
    Counts counts = write(plan, extent);
    const bool has_grown = plan.design.learn(plan.definition.state);
    note_how_far_read(plan, extent);
    plan.save();
    if (has_grown) {
        Plan larger(model);
        reshape_tables(larger, larger.definition);
        const Counts more = write_and_grow(model, larger, extent);
        counts = {counts.written + more.written, counts.removed + more.removed};
    }
    return counts;
}

// The keys whose rows wait for changes that other models have made already.
void note_pending_keys(const Stage& stage, const Extent& extent, KeyCache<bool>& pending) {
    Extent unread = extent;
    unread.changed_after = extent.through;
    stage.timelines->read(unread, {}, OnError::skip, [&](Timeline& timeline) { pending[timeline.key] = true; });
}

bool is_outdated(const Plan& plan) {
    return has_new_basis(plan) || types_have_changed(plan);
}

// A dimension's number of versions; 0 for any other kind. Reshaping removes those whose key has no form in a new type.
int64 count_versions(const Plan& plan) {
    return kind_of(plan.object).is_dimension
               ? pg::query("SELECT count(*) FROM " + Sql(pg::name_of(table_of(plan.object)))).front().get<int64>(0)
               : 0;
}

// `recompute` runs while the provenance still says which keys are concerned.
int64 erase_traces(const Plan& plan, const Extent& extent, FunctionRef<int64()> recompute) {
    const Vector<Traces> found =
        plan.design.sources == nullptr ? Vector<Traces>() : traces_in(plan.object, *plan.design.sources, extent);
    int64 removed = 0;
    for (const Traces& traces : found) {
        removed += write_stage(plan, erasing_stage(plan, traces), extent).removed;
    }
    removed += recompute();
    std::for_each(found.begin(), found.end(), [](const Traces& traces) { erase(traces); });
    return removed;
}

// The key as errors show it, if the forgotten row can have had a part in no other of the model's.
std::optional<String> sole_key_affected(const Plan& plan, const Extent& extent) {
    const InputTimelines* timelines = plan.design.sources;
    if (timelines == nullptr || plan.object.kind == hierarchy_kind.name || timelines->inputs.size() != 1 ||
        timelines->inputs.front()->source().object.is_model()) {
        return std::nullopt;
    }
    const Projection& input = *timelines->inputs.front();
    const auto is_as_written = [](const KeyColumn& column) {
        return column.sameness == Sameness::equal && !column.has_many_spellings;
    };
    const auto reads_it = [&](const Lookup& lookup) { return lookup.origin().object.id == extent.forgets_in; };
    if (input.input().key != input.source().row_key || !timelines->keying.is_row_key(input) ||
        !std::all_of(timelines->keying.columns.begin(), timelines->keying.columns.end(), is_as_written) ||
        std::any_of(input.lookups().begin(), input.lookups().end(), reads_it)) {
        return std::nullopt;
    }
    const KeyType key(timelines->keying.group_fields());
    return display(key.fields(), key.from_text(extent.forgotten_key));
}

} // namespace

// A fact's next snapshot waits for the horizon and not for the clock, which the schedule sees to.
bool has_work(const catalog::Object& model) {
    return has_unread(model.id) ||
           (model.kind != fact_kind.name && ModelState::of(model).next_run.value_or(DT_NOEND) <= GetCurrentTimestamp());
}

Outcome apply(const catalog::Object& model, std::optional<Lsn> from, Lsn through) {
    catalog::Object object = model;
    Plan plan(object);
    const pg::LatestSnapshot snapshot;
    const Vector<Unread> unread = unread_by(plan);
    bool has_moved_keys = false;
    if (is_outdated(plan)) {
        const int64 versions = count_versions(plan);
        has_moved_keys = move_to_basis(plan);
        has_moved_keys |= count_versions(plan) < versions;
        from.reset();
    }
    if (from && std::ranges::any_of(catalog::dependencies_of(model.id),
                                    [&](ObjectId id) { return store::has_restated_versions(id, *from, through); })) {
        from.reset();
    }
    const Extent extent{
        .model = model.id, .through = through, .changed_after = must_start_over(unread) ? std::nullopt : from};
    count_keyless_rows(plan, extent);
    const Counts counts = write_and_grow(object, plan, extent);
    for (const Unread& each : unread) {
        each.mark_read();
    }
    return {counts.written, Problems::summary(model.id), extent.is_everything(),
            has_moved_keys || (counts.removed > 0 && kind_of(model).is_dimension)};
}

bool is_outdated(const catalog::Object& model) {
    catalog::Object object = model;
    return is_outdated(Plan(object));
}

// An apply may commit meanwhile, so the definition is read on both sides of taking the snapshot.
void verify(const catalog::Object& model, FunctionRef<void(const String& key, const String& problem)> report) {
    check_stack_depth();
    LockRelationOid(table_of(model), AccessShareLock);
    catalog::Object object = catalog::get_object(model.id);
    const Plan plan(object); // locks the stores, whose rewrite would look empty to an earlier snapshot
    const pg::LatestSnapshot snapshot;
    if (catalog::get_object(model.id).definition != object.definition) {
        verify(model, report);
        return;
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(model.id, snapshot);
    if (!cursor || must_start_over(unread_by(plan)) || is_outdated(plan)) {
        return;
    }
    const Extent extent{.model = model.id, .through = cursor->lsn, .is_check = true};
    for (const Stage& stage : plan.design.stages) {
        KeyCache<bool> pending(stage.timelines->stored_key());
        note_pending_keys(stage, extent, pending);
        const Timeline* current = nullptr;
        const auto report_key = [&](const String& problem) { report(stage.timelines->display_key(*current), problem); };
        Stack<ReportingOutput> outputs;
        for (const Rules* rules : stage.tables) {
            outputs.add(rules->layout, report_key);
        }
        run_pass(plan, stage, extent, OnError::skip,
                 {[&](std::size_t table) -> Output& { return outputs[table]; },
                  [&](const Timeline& timeline) {
                      current = &timeline;
                      return !pending.has(timeline.key);
                  },
                  [](const Timeline&, const Vector<Skip>&) {}});
    }
}

int64 forget(const catalog::Object& model, ObjectId source, const Strings& key) {
    catalog::Object object = model;
    Plan plan(object);
    const Extent extent{.model = model.id,
                        .through = catalog::require_cursor(model.id, GetActiveSnapshot()).lsn,
                        .forgets_in = source,
                        .forgotten_key = key};
    // A model that is paused may count the row as live.
    if (plan.definition.state.keyless_rows.value_or(0) > 0) {
        count_keyless_rows(plan, extent);
    }
    const int64 removed = erase_traces(plan, extent, [&] { return write_and_grow(object, plan, extent).removed; });
    require_all_traced(plan, source);
    Problems::erase_log(model.id, sole_key_affected(plan, extent));
    return removed;
}

// The rows that can't be recomputed are blanked first, since later ones carry their values on. A provenance row that
// lasts into the retained history gets its looked-up keys back from the recomputation.
int64 forget_values(const catalog::Object& model, ObjectId source, const Strings& key, ErasedValues values) {
    catalog::Object object = model;
    Plan plan(object);
    const Lsn applied = catalog::require_cursor(model.id, GetActiveSnapshot()).lsn;
    const Extent whole_row{.model = model.id, .through = applied, .forgets_in = source, .forgotten_key = key};
    Extent extent = whole_row;
    extent.erased = &values;
    // A paused model may take an erased version for the open one, and then counts it as having a key.
    if (applied < values.kept_lsn) {
        values.kept_from = DT_NOEND;
        if (model.paused) {
            plan.definition.state.keyless_rows.reset();
        }
    }
    const Vector<Traces> found = traces_in(model, *plan.design.input_timelines(), extent);
    int64 written = 0;
    for (const Traces& traces : found) {
        written += write_stage(plan, erasing_stage(plan, traces), extent).written;
    }
    if (const std::optional<Stage> blanking = blanking_stage(plan, extent)) {
        written += write_stage(plan, *blanking, whole_row).written;
    }
    const auto erase_where = [&](bool removes_rows) {
        for (const Traces& traces : found) {
            if (traces.removes_rows == removes_rows) {
                erase(traces);
            }
        }
    };
    erase_where(false);
    written += write_and_grow(object, plan, extent).written;
    erase_where(true);
    // A satellite's journal leaves out a row that keeps its time.
    if (written > 0 && model.kind == satellite_kind.name) {
        start_readers_over(model.id);
    }
    require_all_traced(plan, source);
    Problems::erase_log(model.id, sole_key_affected(plan, extent));
    return written;
}

int64 forget_lost_vault_rows(const catalog::Object& model) {
    catalog::Object object = model;
    Plan plan(object);
    const Lsn applied = catalog::require_cursor(model.id, GetActiveSnapshot()).lsn;
    const Extent extent{.model = model.id, .through = applied, .changed_after = applied};
    // An aggregated fact's second stage has the sums of the rows that were erased.
    return erase_traces(plan, extent, [&] {
        const bool has_sums = plan.definition.settings.is_aggregated;
        return has_sums ? write_stage(plan, plan.design.stages.back(), extent).removed : int64{0};
    });
}

} // namespace cdc::model
