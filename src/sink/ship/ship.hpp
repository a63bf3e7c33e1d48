// Shipping: bringing a sink's target to the state that its sources have here.
//
// The caller holds the sink's lock and no other that it can avoid, since these wait for the network. It has called
// catalog::hold_tables(), and then made a snapshot active in which all sources stand at one LSN. It runs them in a
// subtransaction. They connect as the sink's owner, and a cancel ends any wait.
#pragma once

#include "catalog/object.hpp"

namespace cdc::sink {

struct ShipmentRequest {
    Lsn through;                // at which all sources stand
    TimestampTz complete_until; // the instant up to which they have all changes
    int64 piece_keys;           // how many keys of a copy in pieces to ship
    bool is_tentative;          // the snapshot sees work of this transaction, which may yet roll back
    bool takes_over = false;    // from any other writer under the origin, and ships all rows again
    bool keeps_connection = false;
    FunctionRef<void()> on_delay; // called once, if the target keeps this process waiting for long
};

struct Shipment {
    int64 rows = 0;
    int64 keys_copied = 0; // in the piece
    bool has_more = false; // a copy in pieces goes on
    String problem = {};   // why nothing was shipped; unlike an error, it comes with writes that must commit
};

// Whether any source has changes or marks that the sink has yet to ship, by a snapshot.
bool has_unshipped(const catalog::Object& sink, Snapshot snapshot);

// Commits one transaction in the target, and moves the sink's cursor. With nothing to ship it writes nothing here, and
// only tells the target that this writer is alive and how far it is complete.
Shipment ship(const catalog::Object& sink, const ShipmentRequest& request);

// An idle sink must call ship() this often, or another writer may take its origin over.
inline constexpr int64 between_heartbeats = 3 * USECS_PER_SEC;

// Reports each key whose shipped rows differ between the two sides. The sources needn't stand at one LSN.
void verify(const catalog::Object& sink, FunctionRef<void(const String& key, const String& problem)> report);

// Closes the connections that `keeps_connection` has left open, and that haven't been used for a while.
void close_idle_connections();

} // namespace cdc::sink
