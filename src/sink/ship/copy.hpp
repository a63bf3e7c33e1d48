// Copying all rows of a source, in key order and in pieces.
//
// A piece has the whole retained history of its keys, as the shipment's snapshot sees it. From then on those keys get
// their changes like any other, so the pieces need no common snapshot.
#pragma once

#include "sink/ship/link.hpp"
#include "sink/target/session.hpp"

namespace cdc::sink {

// Whether a key, by its unqualified columns, is to get its changes during a copy.
Sql is_copied(const Shape& shape, const Copy& copy);

struct Piece {
    int64 keys = 0;
    int64 rows = 0;
    bool is_last = false;
};

// Ships the next piece, and notes it in `copy`.
Piece copy_piece(const Link& link, Copy& copy, int64 most_keys);

} // namespace cdc::sink
