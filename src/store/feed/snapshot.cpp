#include "store/feed/snapshot.hpp"

#include "capture/clock.hpp"
#include "capture/horizon.hpp"
#include "capture/row_buffer.hpp"
#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "catalog/snapshots.hpp"
#include "pg/error.hpp"
#include "pg/rights.hpp"
#include "store/feed/feed.hpp"
#include "store/feed/position.hpp"
#include "store/health/health.hpp"
#include "store/load/load.hpp"
#include "store/read/change_reader.hpp"
#include "store/read/snapshot_rows.hpp"
#include "store/views/objects.hpp"

namespace cdc::store {
namespace {

bool may_select_any(ObjectId source, std::initializer_list<const char*> roles) {
    return std::ranges::any_of(roles,
                               [&](const char* role) { return pg::may_select(catalog::find_relation(source, role)); });
}

uint64 number_of(const ItemPointerData& row) {
    return (uint64{ItemPointerGetBlockNumber(&row)} << 16U) | ItemPointerGetOffsetNumber(&row);
}

using ImageVisitor = FunctionRef<void(const capture::Image&)>;

// Visits the rows that the keys had at `lsn` which changed between that and the store's cursor, whichever is first.
// Returns where the current table has those keys.
Vector<uint64> visit_changed_rows(const catalog::Instance& instance, Lsn lsn, Snapshot snapshot, ImageVisitor visit) {
    const Lsn applied = catalog::require_cursor(instance.id, snapshot).lsn;
    Vector<uint64> replaced;
    ChangeReader reader(instance, {.snapshot = snapshot, .range = {std::min(lsn, applied), std::max(lsn, applied)}});
    CurrentRows current(instance, snapshot);
    const pg::Scratch memory;
    capture::Image row;
    const auto finish_key = [&] {
        if (row) {
            visit(std::exchange(row, {}));
        }
    };
    for (bool is_first = true; reader.next();) {
        if (reader.starts_key()) {
            finish_key();
            is_first = true;
        }
        for (const Change& change : reader.changes()) {
            if (change.lacks_values || (!is_first && applied > lsn)) {
                continue;
            }
            if (std::exchange(is_first, false) && current.find(change.image())) {
                replaced.push_back(number_of(current.slot()->tts_tid));
            }
            memory.reset();
            const pg::InContext scope(memory);
            const capture::Image& image = applied > lsn ? change.before : change.after;
            row = image ? image.copy(instance) : image;
        }
    }
    finish_key();
    std::sort(replaced.begin(), replaced.end());
    return replaced;
}

void visit_rows(const catalog::Instance& instance, Lsn lsn, Snapshot snapshot, ImageVisitor visit) {
    const Vector<uint64> replaced = visit_changed_rows(instance, lsn, snapshot, visit);
    const pg::OpenRelation table(instance.current_table, AccessShareLock);
    const VersionLayout layout(instance, table, current_headers());
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    TupleTableSlot* row = table_slot_create(table, nullptr);
    TableScanDesc scan = table_beginscan_strat(table, snapshot, 0, nullptr, true, false);
    while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
        CHECK_FOR_INTERRUPTS();
        if (!std::binary_search(replaced.begin(), replaced.end(), number_of(row->tts_tid)) &&
            !layout.read(row, image).is_delete()) {
            visit(image);
        }
    }
    table_endscan(scan);
    ExecDropSingleTupleTableSlot(row);
}

// Returns the commit key.
Lsn copy_rows(ObjectId source, Lsn lsn, Snapshot snapshot) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const catalog::Instance instance = catalog::get_instance(source);
    const capture::ChangeLayout layout(instance, pg::OpenRelation(instance.change_table, RowExclusiveLock));
    capture::TransactionChanges rows{.instance = source, .tx = -capture::clock::draw()};
    capture::RowBuffer buffer;
    capture::ChangeWriter writer(instance, layout, &buffer);
    visit_rows(instance, lsn, snapshot, [&](const capture::Image& row) { writer.write(rows, {}, row, {}); });
    buffer.flush();
    capture::CommitWriter().write(rows, rows.tx, lsn, {});
    return rows.tx;
}

int32 next_round(const catalog::Object& consumer, const Position& position, Snapshot snapshot) {
    if (position.acknowledged.lsn > position.cursor) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot take a snapshot while {} is in the middle of a transaction", consumer.display()),
                 {.hint = "Acknowledge the transaction's last event, and repeat the call."});
    }
    const Vector<catalog::TableSnapshot> unread = catalog::snapshots_of(consumer.id, snapshot);
    const int32 round = std::max(position.acknowledged.round, unread.empty() ? 0 : unread.back().round) + 1;
    if (round > last_round) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a consumer can have at most {} snapshots at one LSN", last_round));
    }
    return round;
}

// A committing transaction holds the horizon and locks out the writers of the tables that it enables. So it can neither
// wait for another table's earlier commits nor make a load that was left to the background.
void require_snapshot_at_commit(const catalog::Object& table, const Vector<ObjectId>& sources) {
    const bool is_loaded = catalog::read_cursor(table.id).has_value();
    if (!is_loaded || !std::ranges::all_of(sources, starts_at_commit)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot take a snapshot of {} in the transaction that enables it", table.display()),
                 {.detail = is_loaded ? "Another of the consumer's tables was enabled earlier."
                                      : "Its first load comes after the commit.",
                  .hint = "Commit first."});
    }
}

} // namespace

bool starts_at_commit(ObjectId source) {
    return catalog::instance_state(source).start_lsn == no_lsn;
}

// The owner needs none of the views, and may have dropped them. A transform's table stands for its current view.
void require_event_rights(ObjectId source, bool rows_too) {
    const Oid current_table = catalog::find_relation(source, catalog::role::table);
    if (pg::relation_exists(current_table) && pg::acts_for(pg::owner_of(current_table))) {
        return;
    }
    const bool reads_changes = may_select_any(source, {role::feed_view, role::changes_view});
    const auto reads_rows = [&] {
        return may_select_any(source, {role::current_view, role::live_view, role::history_view}) ||
               (catalog::instance_state(source).capture == catalog::transform_capture &&
                may_select_any(source, {catalog::role::source}));
    };
    if (!reads_changes || (rows_too && !reads_rows())) {
        const catalog::Object table = catalog::get_object(source);
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("permission denied for the {} of {}", reads_changes ? "rows" : "changes", table.display()),
                 {.hint = text("Its owner can grant SELECT on the whole of its {} view, or name a reader with "
                               "cdc_alter({}, 'role_name', ...).",
                               reads_changes ? "_current" : "_ct", quote_literal_cstr(table.name.c_str()))});
    }
}

void prepare_snapshots(const Vector<ObjectId>& sources) {
    for (const ObjectId source : sources) {
        require_event_rights(source, true);
        const catalog::Object table = catalog::get_object(source);
        const catalog::InstanceState state = catalog::instance_state(source);
        if (state.start_lsn == no_lsn) {
            require_snapshot_at_commit(table, sources);
        }
        if (!catalog::read_cursor(source) && state.enabled && state.capture != catalog::transform_capture &&
            !table.paused && pg::acts_for(catalog::owner_of(table))) {
            catalog::lock_object(source);
            if (!catalog::read_cursor(source)) {
                require_mendable(source);
                load_later(catalog::get_instance(source), Pace::at_once);
            }
        }
        catalog::require_cursor(source, pg::LatestSnapshot());
    }
}

// The tables' locks keep out erasing, which would miss rows that are not yet committed.
void take_snapshots(const catalog::Object& consumer, const Vector<ObjectId>& sources) {
    catalog::lock_objects(Set<ObjectId>(sources.begin(), sources.end()));
    catalog::hold_positions();
    std::ranges::for_each(sources, catalog::hold_tables);
    if (std::ranges::any_of(sources, starts_at_commit)) {
        return;
    }
    const pg::LatestSnapshot snapshot;
    const Position position = read_position(consumer, snapshot);
    const int32 round = next_round(consumer, position, snapshot);
    Set<ObjectId> copied;
    for (const ObjectId source : sources) {
        if (!copied.insert(source).second) {
            continue;
        }
        if (max_lsn(source, position.cursor, snapshot) < position.cursor) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("{} is not applied as far as the snapshot of {} needs", catalog::get_object(source).display(),
                          consumer.display()),
                     {.hint = "Call cdc_apply(), and repeat the call."});
        }
        catalog::add_snapshot(consumer.id, {source, round, copy_rows(source, position.cursor, snapshot)});
    }
}

bool has_unread_snapshot(ObjectId consumer) {
    const pg::LatestSnapshot snapshot;
    return std::ranges::any_of(catalog::snapshots_of(consumer, snapshot),
                               [&](const catalog::TableSnapshot& each) { return has_rows(each, snapshot); });
}

void abandon_snapshots(ObjectId consumer) {
    const Vector<catalog::TableSnapshot> snapshots = catalog::snapshots_of(consumer, pg::LatestSnapshot());
    for (const catalog::TableSnapshot& each : snapshots) {
        catalog::remove_snapshot(consumer, each.source);
    }
}

} // namespace cdc::store
