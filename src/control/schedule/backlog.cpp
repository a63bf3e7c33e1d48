#include "control/schedule/backlog.hpp"

#include "control/models/model_ops.hpp"
#include "capture/commit_log.hpp"
#include "capture/horizon.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"

namespace cdc::control {
namespace {

// The first commit after `after` to any of some tables; last_lsn if there is none.
Lsn first_unapplied(const Set<ObjectId>& tables, Lsn after, Snapshot snapshot) {
    Lsn first = last_lsn;
    for (const ObjectId table : tables) {
        first = capture::first_commit(table, {after, first}, snapshot).value_or(first);
    }
    return first;
}

// `tables` are those that feed the object.
std::optional<Lsn> complete_through(ObjectId object, const Set<ObjectId>& tables, Lsn horizon, Snapshot snapshot) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object, snapshot);
    if (!cursor) {
        return std::nullopt;
    }
    const Lsn next = first_unapplied(tables, cursor->lsn, snapshot);
    return std::max(cursor->lsn, std::min(next - 1, horizon));
}

} // namespace

std::optional<Lsn> applied_through(const catalog::Object& object, Snapshot snapshot) {
    return complete_through(object.id, catalog::tables_feeding(object.id), capture::read_horizon(snapshot), snapshot);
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
            table && table->kind == catalog::kind::table && table->task == task.id) {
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
    const Lsn horizon = capture::read_horizon(snapshot);
    const Set<ObjectId> tables = catalog::tables_feeding(model.id);
    Lsn through = last_lsn;
    for (const ObjectId id : catalog::dependencies_of(model.id)) {
        const std::optional<Lsn> applied = complete_through(
            id, tables.contains(id) ? Set<ObjectId>{id} : catalog::tables_feeding(id), horizon, snapshot);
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
    if (through == last_lsn) {
        through = cursor ? cursor->lsn : no_lsn;
    }
    if (cursor && !model.due && first_unapplied(tables, cursor->lsn, snapshot) > through &&
        !ops_of(model).has_work(model)) {
        return std::nullopt;
    }
    return cursor ? std::max(through, cursor->lsn) : through;
}

Set<ObjectId> tables_to_fetch() {
    Set<ObjectId> tables;
    for (const pg::Row& row : catalog::query(R"(
            SELECT object_id FROM cdc.objects WHERE due AND kind = 'table'
            UNION ALL SELECT object_id FROM cdc.stale_marks
            UNION ALL SELECT object_id FROM cdc.instances WHERE capture <> 'trigger' AND enabled)")) {
        tables.insert(row.get<int32>(0));
    }
    return tables;
}

} // namespace cdc::control
