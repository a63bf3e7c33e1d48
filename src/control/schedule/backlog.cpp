#include "control/schedule/backlog.hpp"

#include "model/kind/kinds.hpp"
#include "transform/query/definition.hpp"
#include "store/read/derived_progress.hpp"
#include "transform/declare/declare.hpp"
#include "control/models/model_ops.hpp"
#include "capture/commit_log.hpp"
#include "capture/horizon.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"
#include "catalog/sink_marks.hpp"
#include "store/read/restated.hpp"

namespace cdc::control {
namespace {

// The first commit after `after` to any of some tables; last_lsn if there is none. What restating has written
// counts as one that follows at once.
Lsn first_unapplied(const Set<ObjectId>& tables, Lsn after, Snapshot snapshot) {
    Lsn first = last_lsn;
    for (const ObjectId table : tables) {
        if (store::restated_through(table, snapshot) > after) {
            return after + 1;
        }
        first = capture::first_commit(table, {after, first}, snapshot).value_or(first);
    }
    return first;
}

// How far objects are complete, by one snapshot. A transform's store gets its commits only as the transform is applied,
// so it is complete only as far as that is.
class Completeness {
public:
    explicit Completeness(Snapshot snapshot) : snapshot_(snapshot), horizon_(capture::read_horizon(snapshot)) {}

    Lsn horizon() const { return horizon_; }

    std::optional<Lsn> of(ObjectId object) {
        check_stack_depth();
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object, snapshot_);
        if (!cursor) {
            return std::nullopt;
        }
        if (const ObjectId transform = catalog::transform_of(object); transform != 0) {
            return of_store(object, transform);
        }
        const Set<ObjectId> tables = catalog::tables_feeding(object);
        Lsn through = std::min(first_unapplied(tables, cursor->lsn, snapshot_) - 1, horizon_);
        for (const ObjectId table : tables) {
            if (const ObjectId transform = table == object ? 0 : catalog::transform_of(table); transform != 0) {
                through = std::min(through, of_store(table, transform).value_or(no_lsn));
            }
        }
        return std::max(cursor->lsn, through);
    }

private:
    // Readers also wait for the transform's inputs, so that it can be redefined where they stand.
    std::optional<Lsn> of_store(ObjectId store, ObjectId transform) {
        if (const auto known = stores_.find(store); known != stores_.end()) {
            return known->second;
        }
        const std::optional<Lsn> through = of(transform);
        return stores_[store] = through ? store::derived_bound(store, *through, snapshot_) : std::nullopt;
    }

    Snapshot snapshot_;
    Lsn horizon_;
    Map<ObjectId, std::optional<Lsn>> stores_;
};

void lower(Map<ObjectId, Lsn>& positions, ObjectId table, Lsn position) {
    Lsn& lowest = positions.try_emplace(table, position).first->second;
    lowest = std::min(lowest, position);
}

void add_positions(ObjectId object, Snapshot snapshot, Set<ObjectId>& seen, Map<ObjectId, Lsn>& positions) {
    check_stack_depth();
    const Lsn position = catalog::read_cursor(object, snapshot).value_or(catalog::Cursor{}).lsn;
    for (const ObjectId table : catalog::tables_feeding(object)) {
        lower(positions, table, position);
        if (const ObjectId transform = catalog::transform_of(table); transform != 0 && seen.insert(transform).second) {
            add_positions(transform, snapshot, seen, positions);
        }
    }
}

// A sink has shipped all that a model without marks has applied, and counts no past changes of a source yet to be
// copied.
Map<ObjectId, Lsn> positions_of_sink(ObjectId sink, Snapshot snapshot) {
    const Lsn shipped = catalog::read_cursor(sink, snapshot).value_or(catalog::Cursor{}).lsn;
    Map<ObjectId, Lsn> positions;
    for (const ObjectId source : catalog::dependencies_of(sink)) {
        const Set<catalog::SinkMark::Action> marks = catalog::marked_actions(sink, source, snapshot);
        const bool is_new = marks.contains(catalog::SinkMark::Action::copy);
        for (const auto& [table, position] : positions_of(source, snapshot)) {
            lower(positions, table,
                  !is_new && (!marks.empty() || table == source) ? std::min(position, shipped) : position);
        }
    }
    return positions;
}

std::optional<Lsn> shipped_through(ObjectId sink, Snapshot snapshot) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(sink, snapshot);
    Lsn through = capture::read_horizon(snapshot);
    for (const auto& [table, position] : positions_of_sink(sink, snapshot)) {
        through = std::min(through, capture::first_commit(table, {.after = position}, snapshot).value_or(last_lsn) - 1);
    }
    return cursor ? std::optional(std::max(cursor->lsn, through)) : std::nullopt;
}

} // namespace

TimestampTz next_instant(const catalog::Object& object) {
    if (object.kind == model::fact_kind.name) {
        return model::ModelState::of(object).next_run.value_or(DT_NOEND);
    }
    return object.is_transform() ? transform::Definition::of(object).state.next_run.value_or(DT_NOEND) : DT_NOEND;
}

std::optional<Lsn> applied_through(const catalog::Object& object, Snapshot snapshot) {
    if (object.kind == catalog::kind::sink) {
        return shipped_through(object.id, snapshot);
    }
    const std::optional<Lsn> through = Completeness(snapshot).of(object.id);
    return through ? std::optional(std::min(*through, next_instant(object) - 1)) : std::nullopt;
}

Map<ObjectId, Lsn> positions_of(ObjectId object, Snapshot snapshot) {
    if (catalog::find_object(object).value_or(catalog::Object{}).kind == catalog::kind::sink) {
        return positions_of_sink(object, snapshot);
    }
    Set<ObjectId> seen;
    Map<ObjectId, Lsn> positions;
    add_positions(object, snapshot, seen, positions);
    return positions;
}

TimestampTz last_due_instant() {
    const Vector<pg::Row> rows =
        catalog::query(R"(
        SELECT max(next_run) FROM cdc.objects, CAST(options -> 'state' ->> 'next_run' AS bigint) next_run
        WHERE kind IN ($1, $2) AND NOT paused AND next_run <= $3)",
                       {catalog::kind::transform, model::fact_kind.name, int64{GetCurrentTimestamp()}});
    return rows.front().optional<int64>(0).value_or(DT_NOBEGIN);
}

Lsn task_position(ObjectId task) {
    return catalog::read_cursor(task).value_or(catalog::Cursor{}).lsn;
}

std::optional<Lsn> first_waiting(ObjectId table, Lsn task_position, Lsn through) {
    const Lsn passed = std::max(task_position, catalog::read_cursor(table).value_or(catalog::Cursor{}).lsn);
    return passed < through ? capture::first_commit(table, {passed, through}, pg::LatestSnapshot()) : std::nullopt;
}

ApplyBatch next_batch(const catalog::Object& task, Lsn through, BatchLimit limit) {
    const Lsn position = task_position(task.id);
    const pg::LatestSnapshot snapshot;
    ApplyBatch batch{{}, through};
    Map<ObjectId, std::optional<catalog::Object>> candidates;
    const auto own_table = [&](ObjectId id) -> const std::optional<catalog::Object>& {
        const auto [place, is_new] = candidates.try_emplace(id);
        if (std::optional<catalog::Object> table = is_new ? catalog::find_object(id) : std::nullopt;
            table && table->kind == catalog::kind::table && table->task == task.id && catalog::transform_of(id) == 0) {
            place->second = std::move(table);
        }
        return place->second;
    };
    Lsn previous = position;
    for (capture::CommitScan commits(std::nullopt, {position, through}, snapshot); commits.next();) {
        CHECK_FOR_INTERRUPTS();
        const capture::CommitRow commit = commits.row();
        if (batch.changes >= limit.changes && commit.lsn() != previous) {
            batch.through = previous;
            break;
        }
        if (const std::optional<catalog::Object>& table = own_table(commit.instance());
            table && !table->paused && commit.lsn() > limit.above) {
            batch.changes += commit.changes();
        }
        previous = commit.lsn();
    }
    for (const catalog::Object& object : catalog::due_objects()) {
        own_table(object.id);
    }
    Vector<std::pair<Lsn, ObjectId>> order;
    for (const auto& [id, table] : candidates) {
        const std::optional<Lsn> first = table ? first_waiting(id, position, batch.through) : std::nullopt;
        if (first || (table && (table->due || !table->last_error.empty()))) {
            order.emplace_back(first.value_or(last_lsn), id);
        }
    }
    std::sort(order.begin(), order.end());
    for (const auto& [first, id] : order) {
        batch.tables.push_back(std::move(*candidates.at(id)));
    }
    return batch;
}

Piece first_piece(const Vector<ObjectId>& tables, Lsn after, Lsn through, int64 limit) {
    const pg::LatestSnapshot snapshot;
    Piece piece{through, 0};
    if (std::ranges::any_of(tables, [&](ObjectId table) { return store::restated_through(table, snapshot) > after; })) {
        return piece; // each piece would recompute the model
    }
    for (const ObjectId table : tables) {
        int64 changes = 0;
        Lsn previous = after;
        for (capture::CommitScan commits(table, {after, piece.through}, snapshot); commits.next();) {
            CHECK_FOR_INTERRUPTS();
            if (changes >= limit) {
                piece.through = previous;
                break;
            }
            changes += commits.row().changes();
            previous = commits.row().lsn();
        }
        piece.changes = std::max(piece.changes, changes);
    }
    return piece;
}

std::optional<Lsn> model_bound(const catalog::Object& model) {
    const pg::LatestSnapshot snapshot;
    Completeness completeness(snapshot);
    const Set<ObjectId> tables = catalog::tables_feeding(model.id);
    Lsn through = model.is_transform() ? completeness.horizon() : last_lsn;
    for (const ObjectId id : catalog::dependencies_of(model.id)) {
        const std::optional<Lsn> applied = completeness.of(id);
        if (!applied) {
            return std::nullopt;
        }
        through = std::min(through, *applied);
    }
    for (const ObjectId table : tables) {
        if (const Lsn start = catalog::instance_state(table).start_lsn; start == no_lsn || start > through) {
            return std::nullopt;
        }
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(model.id, snapshot);
    if (model.is_transform() && (model.due || !cursor) && through < transform::furthest_reader(model.id)) {
        return std::nullopt;
    }
    if (through == last_lsn) {
        through = cursor ? cursor->lsn : no_lsn;
    }
    if (cursor && !model.due && first_unapplied(tables, cursor->lsn, snapshot) > through &&
        next_instant(model) > through && !ops_of(model).has_work(model)) {
        return std::nullopt;
    }
    return cursor ? std::max(through, cursor->lsn) : through;
}

Set<ObjectId> tables_to_fetch() {
    Set<ObjectId> tables;
    for (const pg::Row& row : catalog::query(R"(
            SELECT object_id FROM cdc.objects WHERE due AND kind = 'table'
            UNION ALL SELECT object_id FROM cdc.stale_marks
            UNION ALL SELECT object_id FROM cdc.instances WHERE capture <> 'trigger' AND capture <> 'transform' AND enabled)")) {
        if (catalog::transform_of(row.get<int32>(0)) == 0) {
            tables.insert(row.get<int32>(0));
        }
    }
    return tables;
}

} // namespace cdc::control
