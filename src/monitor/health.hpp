// The rows of cdc_health: all that needs attention.
//
// They are meant for alerts. So their text holds no value from a table, whoever asks, and it stays the same for as long
// as the problem does.
#pragma once

#include "catalog/access.hpp"

namespace cdc::monitor {

struct Problem {
    std::optional<String> name; // nothing for a problem of the whole database
    String description;
};

// For the objects that the current user sees in cdc.status or cdc.consumers. What passes by itself is a problem once it
// has lasted for `max_lag`.
Vector<Problem> find_problems(const Interval& max_lag);

} // namespace cdc::monitor
