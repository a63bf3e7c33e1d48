// Who may write under an origin, and from where it goes on.
//
// Each shipment leaves a random token in the target, and the same in cdc.shipments. The target commits first, so its
// record is the truth, and the tokens tell how this database relates to it. A copy of a database has the same token, so
// the target also records the writer's identity, which another one takes over only once the writer has gone silent.
#pragma once

#include "catalog/object.hpp"
#include "sink/target/session.hpp"

namespace cdc::sink {

enum class Standing {
    in_step,      // both sides know the last shipment
    target_ahead, // its commit here was lost
    diverged,     // the target may have anything, so all rows must be shipped again
};

struct Claim {
    String refusal = {}; // why this database may not write
    Standing standing = Standing::diverged;
    bool is_new_writer = false;
    WriterState state = {}; // under this database's identity, with the LSN that its changes are to follow
    int64 token = 0;        // this database's
};

// It writes nothing.
Claim claim_origin(const catalog::Object& sink, const String& origin, const std::optional<SeenWriter>& seen,
                   bool takes_over);

// For a refused claim: a database that has seen the other writer go on for long never takes over by itself.
void note_rival(const catalog::Object& sink, const SeenWriter& seen);

// Returns a new token, which this database has once its transaction commits. All that the shipment has read is on disk
// by then.
int64 record_shipment(ObjectId sink);

// Whether a writer is this very database.
bool is_this_database(const Identity& identity);

} // namespace cdc::sink
