// Turning events into the rows that each key has had. At each instant a key has one row, none, or bad data; with bad
// data it keeps what it had before. That depends on the instant alone, and so not on the pace of applying.
#pragma once

#include "transform/keep/bad_keys.hpp"
#include "transform/keep/events.hpp"

namespace cdc::transform {

// Gets one key after the other. What it allocates in the current memory context lasts for the call, or from
// begin_key() until end_key().
class KeyWriter {
public:
    // Returns the row that the key has before the first instant.
    virtual KeyRow begin_key(Cells key) = 0;

    // The instants ascend, and the two rows differ.
    virtual void change(TimestampTz time, const KeyRow& before, const KeyRow& after) = 0;
    virtual void end_key(const KeyRow& last) = 0;

protected:
    ~KeyWriter() = default;
};

void resolve_keys(ObjectId transform, const ResolvedQuery& query, const Events& events, BadKeys& bad_keys,
                  KeyWriter& writer);

} // namespace cdc::transform
