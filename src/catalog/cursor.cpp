#include "catalog/cursor.hpp"

#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "catalog/writer.hpp"

extern "C" {
#include "storage/bufmgr.h"
}

namespace cdc::catalog {
namespace {

Cursor cursor_in(TupleTableSlot* slot) {
    const pg::Row row(slot);
    return Cursor{row.get<int64>(1),
                  row.get<int64>(2),
                  row.get<int64>(3),
                  row.get<int64>(4),
                  row.get<int64>(5),
                  row.get<int64>(6),
                  slot->tts_nvalid > 7 ? row.get<int64>(7) : no_lsn,
                  slot->tts_nvalid > 8 ? row.get<int64>(8) : last_lsn};
}

// Where this backend last found an object's cursor. It is only a hint, and objects share the entries.
ItemPointerData& last_place(ObjectId id) {
    static std::array<ItemPointerData, 256> places{};
    return places[static_cast<uint32>(id) % places.size()];
}

// A transaction that has written may see its own cursor beside an older one, and a serializable one needs the index's
// predicate lock. Any other sees at most one row for an object, so whichever way it finds the row is right.
std::optional<Cursor> read_at_last_place(ObjectId id, Snapshot snapshot) {
    ItemPointerData place = last_place(id);
    if (!ItemPointerIsValid(&place) || snapshot->snapshot_type != SNAPSHOT_MVCC || IsolationIsSerializable() ||
        GetTopTransactionIdIfAny() != InvalidTransactionId) {
        return std::nullopt;
    }
    const pg::OpenRelation cursors(relation("cursors"), AccessShareLock);
    if (ItemPointerGetBlockNumber(&place) >= RelationGetNumberOfBlocks(cursors) ||
        pg::is_rewritten_since(cursors->rd_id, snapshot)) {
        return std::nullopt;
    }
    TupleTableSlot* slot = table_slot_create(cursors, nullptr);
    std::optional<Cursor> cursor;
    if (table_tuple_fetch_row_version(cursors, &place, snapshot, slot) && pg::Row(slot).get<int32>(0) == id) {
        cursor = cursor_in(slot);
    }
    ExecDropSingleTupleTableSlot(slot);
    return cursor;
}

} // namespace

// Read from the highest LSN down, the live row comes first, however many dead ones an old snapshot keeps.
std::optional<Cursor> read_cursor(ObjectId id, Snapshot snapshot) {
    if (const std::optional<Cursor> cursor = read_at_last_place(id, snapshot)) {
        return cursor;
    }
    pg::IndexScan cursors(relation("cursors"), relation("cursors_pkey"), snapshot);
    cursors.seek({{0, BTEqualStrategyNumber, Int32GetDatum(id)}});
    if (!cursors.next(BackwardScanDirection)) {
        return std::nullopt;
    }
    last_place(id) = cursors.slot()->tts_tid;
    return cursor_in(cursors.slot());
}

std::optional<Cursor> read_cursor(ObjectId id) {
    LockRelationOid(relation("cursors"), AccessShareLock);
    return read_cursor(id, pg::LatestSnapshot());
}

Cursor require_cursor(ObjectId id, Snapshot snapshot) {
    const std::optional<Cursor> cursor = read_cursor(id, snapshot);
    if (!cursor) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} has not had its first load", get_object(id).display()),
                 {.hint = "Call cdc_apply(), or wait for the worker."});
    }
    return *cursor;
}

void write_cursor(ObjectId id, const Cursor& cursor) {
    delete_cursor(id);
    insert("cursors",
           {id, cursor.lsn, pg::Timestamp{cursor.applied_at}, cursor.min_lsn, pg::Timestamp{cursor.history_from},
            cursor.file_stamp, cursor.remote_lsn, cursor.compared_lsn, cursor.unversioned_lsn});
    CommandCounterIncrement();
}

void advance_cursor(ObjectId id, Lsn lsn) {
    Cursor cursor = read_cursor(id).value_or(Cursor{});
    cursor.lsn = lsn;
    cursor.applied_at = GetCurrentTimestamp();
    write_cursor(id, cursor);
}

void delete_cursor(ObjectId id) {
    const Writer table("cursors");
    const pg::LatestSnapshot snapshot;
    pg::IndexScan cursors(relation("cursors"), relation("cursors_pkey"), snapshot);
    cursors.seek({{0, BTEqualStrategyNumber, Int32GetDatum(id)}});
    if (cursors.next(BackwardScanDirection)) {
        table.remove(cursors.slot()->tts_tid);
    }
}

} // namespace cdc::catalog
