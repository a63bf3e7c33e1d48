#include "catalog/cursor.hpp"

#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "catalog/writer.hpp"

namespace cdc::catalog {

// Read from the highest LSN down, the live row comes first, however many dead ones an old snapshot keeps.
std::optional<Cursor> read_cursor(ObjectId id, Snapshot snapshot) {
    pg::IndexScan cursors(relation("cursors"), relation("cursors_pkey"), snapshot);
    cursors.seek({{0, BTEqualStrategyNumber, Int32GetDatum(id)}});
    if (!cursors.next(BackwardScanDirection)) {
        return std::nullopt;
    }
    const pg::Row row = cursors.row();
    return Cursor{row.get<int64>(1),
                  row.get<int64>(2),
                  row.get<int64>(3),
                  row.get<int64>(4),
                  row.get<int64>(5),
                  row.get<int64>(6),
                  cursors.slot()->tts_nvalid > 7 ? row.get<int64>(7) : no_lsn,
                  cursors.slot()->tts_nvalid > 8 ? row.get<int64>(8) : last_lsn};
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
