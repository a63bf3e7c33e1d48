// The places of events, and how far a consumer has acknowledged them.
#pragma once

#include <compare>

#include "catalog/object.hpp"

namespace cdc::store {

// Places compare in the order of replay.
struct EventPlace {
    Lsn lsn = no_lsn;
    int32 round = 0; // 0 for a change; a snapshot's round otherwise
    int32 sequence = 0;
    ObjectId source = 0; // a transform numbers its changes by itself, under its input's LSN
    int32 half = 0;      // 0 for a delete, which shares its number with an insert if an update was split; else 1

    // Above all events of a transaction or snapshot.
    static EventPlace end_of(Lsn lsn, int32 round = 0) { return {lsn, round, PG_INT32_MAX, PG_INT32_MAX, 1}; }

    bool shares_transaction(const EventPlace& other) const { return lsn == other.lsn && round == other.round; }
    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with
    friend auto operator<=>(const EventPlace&, const EventPlace&) = default;
};

inline constexpr int32 last_round = 999;

// Refuses another kind of object, and all but its owner.
void require_own_consumer(const catalog::Object& consumer);

// Does the same, locks the consumer and returns its cursor.
Lsn lock_position(const catalog::Object& consumer);

struct Position {
    Lsn cursor;              // each transaction up to here is acknowledged as a whole
    EventPlace acknowledged; // the cursor's end, unless the consumer has gone on into a transaction or a snapshot
};

Position read_position(const catalog::Object& consumer, Snapshot snapshot);

// Notes a place beyond the cursor. The caller holds the consumer's lock.
void write_place(ObjectId consumer, const EventPlace& place);

// Removes what was kept for reading a large transaction in pages: see store/events/transaction_index.hpp.
void remove_chunks(ObjectId consumer);

} // namespace cdc::store
