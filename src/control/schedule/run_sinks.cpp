// The steps of a run that serve sinks.
#include "capture/clock.hpp"
#include "capture/horizon.hpp"
#include "catalog/dependencies.hpp"
#include "capture/commit_log.hpp"
#include "control/schedule/copy_progress.hpp"
#include "control/schedule/run.hpp"
#include "control/schedule/sink_position.hpp"
#include "pg/error.hpp"
#include "sink/ship/ship.hpp"
#include "sink/source/definition.hpp"

namespace cdc::control {
namespace {

// An LSN near the clock, up to which a new snapshot sees every commit. Publishing it would make an idle sink write.
Lsn settled_lsn() {
    const Lsn horizon = capture::read_horizon(pg::LatestSnapshot());
    const Lsn drawn = capture::clock::settle();
    const std::optional<capture::BlockingTransaction> blocker =
        capture::find_frontier(std::nullopt, horizon, drawn).blocker;
    return blocker ? blocker->lsn - 1 : drawn;
}

void require_all_sources(const catalog::Object& sink) {
    if (const Strings lost = sink::lost_sources(sink); !lost.empty()) {
        pg::fail(ERRCODE_UNDEFINED_TABLE, text("source \"{}\" of {} has been dropped", lost.front(), sink.display()),
                 {.hint = "Declare the sink again with replace => true."});
    }
}

// Commits that changed no row of a model leave nothing to ship. Left ahead of the sink's cursor, they would pass for
// its lag once there is something.
void pass_idle_commits(ObjectId sink, Lsn through, Snapshot snapshot) {
    const Lsn position = catalog::read_cursor(sink).value_or(catalog::Cursor{.lsn = last_lsn}).lsn;
    for (const ObjectId source : position < through ? catalog::dependencies_of(sink) : Vector<ObjectId>()) {
        for (const auto& [table, applied] : positions_of(source, snapshot)) {
            if (capture::first_commit(table, {position, through}, snapshot)) {
                catalog::advance_cursor(sink, through);
                return;
            }
        }
    }
}

} // namespace

Run::Shipping Run::ship(ObjectId id, const ShippingOptions& options) {
    Shipping shipping;
    if (!admit(id, catalog::dependencies_of(id))) {
        return shipping;
    }
    // If this transaction has written already, its rollback would leave the target ahead of the source.
    const bool is_tentative = TransactionIdIsValid(GetTopTransactionIdIfAny());
    run_target(id, [&](const catalog::Object& sink) -> std::optional<String> {
        require_all_sources(sink);
        catalog::hold_tables(id);
        const Lsn settled = settled_lsn();
        const pg::LatestSnapshot snapshot;
        const std::optional<Lsn> through = level_position(id, snapshot);
        if (!through) {
            shipping.is_uneven = true;
            return std::nullopt;
        }
        const Vector<sink::SourceEntry> awaited = awaited_copies(sink, snapshot);
        const sink::Shipment shipment = sink::ship(sink, {.through = *through,
                                                          .complete_until = complete_until(id, settled, snapshot),
                                                          .piece_keys = options.piece_keys,
                                                          .is_tentative = is_tentative,
                                                          .takes_over = options.takes_over,
                                                          .keeps_connection = mode_ == Mode::worker,
                                                          .on_delay = options.on_delay});
        shipping = {.has_shipped = true, .has_more = shipment.has_more, .keys_copied = shipment.keys_copied};
        if (!shipment.problem.empty()) {
            return shipment.problem;
        }
        count_piece(id, awaited, shipment.keys_copied, shipment.has_more);
        pass_idle_commits(id, *through, snapshot);
        if (shipment.rows > 0 || id == named_) {
            Applied& result = result_for(sink);
            result.is_first_load |= shipment.keys_copied > 0;
            result.changes += shipment.rows;
            result.lsn = *through;
        }
        return String();
    });
    return shipping;
}

// Whole tasks are applied, so that their tables still move together.
void Run::level(const Vector<catalog::Object>& upstream) {
    const Lsn through = furthest_position(upstream);
    Vector<ObjectId> tables;
    Set<ObjectId> tasks;
    for (const catalog::Object& object : upstream) {
        if (!object.is_model() && catalog::transform_of(object.id) == 0) {
            tables.push_back(object.id);
            tasks.insert(object.task);
        }
    }
    if (mode_ == Mode::worker) {
        for (const ObjectId id : tasks) {
            if (const catalog::Object task = catalog::get_object(id);
                !task.paused &&
                !apply_task(task, next_batch(task, through), [](const catalog::Object& table) { return !table.due; })) {
                return;
            }
        }
        locked_.reset();
    }
    for (const ObjectId table : tables) {
        apply_table(table, through);
    }
    for (const catalog::Object& object : upstream) {
        if (object.is_model()) {
            apply_model(catalog::reread(object));
        }
    }
}

} // namespace cdc::control
