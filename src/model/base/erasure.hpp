// What a model's provenance says of one business key that a forgotten row has had a part in.
#pragma once

#include "model/base/cells.hpp"

namespace cdc::model {

struct Erasure {
    // A time during which one source row held the key. Under business time it is the instant of an event.
    struct Period {
        TimestampTz from;
        TimestampTz to;
        bool is_forgotten; // the source row, or the row that it looked up
        Cell tie;
    };

    Vector<Period> periods;   // in the order of their start
    bool is_partial = false;  // only `values` go: the row was looked up, or some of its columns are erased
    Strings values;           // their names
    TimestampTz history_from; // of the model

    // Whether a stored row of this period has its values from the forgotten row, and from no other.
    bool takes(TimestampTz from, TimestampTz to) const;

    // Whether the key was the forgotten row's alone.
    bool takes_all() const;
};

} // namespace cdc::model
