#include "store/feed/position.hpp"

#include "catalog/cursor.hpp"
#include "pg/error.hpp"

namespace cdc::store {
namespace {

Lsn require_position(const catalog::Object& consumer, const std::optional<catalog::Cursor>& cursor) {
    if (!cursor) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} has been dropped", consumer.display()));
    }
    return cursor->lsn;
}

void remove_rows(const char* table, const char* index, ObjectId consumer) {
    const catalog::Writer writer(table);
    const pg::LatestSnapshot snapshot;
    pg::IndexScan rows(catalog::relation(table), catalog::relation(index), snapshot);
    rows.seek({{0, BTEqualStrategyNumber, Int32GetDatum(consumer)}});
    while (rows.next()) {
        writer.remove(rows.slot()->tts_tid);
    }
}

} // namespace

void require_own_consumer(const catalog::Object& consumer) {
    if (consumer.kind != catalog::kind::consumer) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a consumer", consumer.display()),
                 {.hint = "Create one with cdc_create_consumer."});
    }
    catalog::require_owner(consumer);
}

Lsn lock_position(const catalog::Object& consumer) {
    require_own_consumer(consumer);
    catalog::lock_object(consumer.id);
    return require_position(consumer, catalog::read_cursor(consumer.id));
}

// Read from the highest place down, the live row comes first, however many dead ones an old snapshot keeps.
Position read_position(const catalog::Object& consumer, Snapshot snapshot) {
    const Lsn cursor = require_position(consumer, catalog::read_cursor(consumer.id, snapshot));
    Position position{cursor, EventPlace::end_of(cursor)};
    pg::IndexScan places(catalog::relation("event_places"), catalog::relation("event_places_pkey"), snapshot);
    places.seek({{0, BTEqualStrategyNumber, Int32GetDatum(consumer.id)},
                 {1, BTGreaterEqualStrategyNumber, Int64GetDatum(cursor)}});
    if (places.next(BackwardScanDirection)) {
        const pg::Row row = places.row();
        const EventPlace place{row.get<int64>(1), row.get<int32>(2), row.get<int32>(3), row.get<int32>(4),
                               row.get<int32>(5)};
        position.acknowledged = std::max(position.acknowledged, place);
    }
    return position;
}

void write_place(ObjectId consumer, const EventPlace& place) {
    const catalog::Writer writer("event_places");
    {
        const pg::LatestSnapshot snapshot;
        pg::IndexScan places(catalog::relation("event_places"), catalog::relation("event_places_pkey"), snapshot);
        places.seek({{0, BTEqualStrategyNumber, Int32GetDatum(consumer)}});
        if (places.next(BackwardScanDirection)) {
            writer.remove(places.slot()->tts_tid);
        }
    }
    writer.add({consumer, place.lsn, place.round, place.sequence, place.source, place.half});
    CommandCounterIncrement();
}

void remove_chunks(ObjectId consumer) {
    remove_rows("event_chunks", "event_chunks_pkey", consumer);
    CommandCounterIncrement();
}

} // namespace cdc::store
