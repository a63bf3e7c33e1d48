// Working out the layout that a table of the target needs for a source as it is now. It talks to nobody.
#pragma once

#include "sink/target/layout.hpp"
#include "sink/target/shape.hpp"

namespace cdc::sink {

// What becomes of the rows that the origin has in the target, in rising order of cost.
enum class Refill {
    none,
    again,      // some of their values are outdated
    incomplete, // a column of theirs is empty until they are shipped again
    anew,       // they can't be found by their key any more, and are removed
};

struct Evolution {
    Layout layout;
    Refill refill = Refill::none;
    Vector<std::size_t> new_columns = {}; // of the shape; they call for a refill only where shipped rows have values
};

struct Writer {
    String origin;
    String sink;
    bool is_on_citus;
};

// An error if the source can't share the table with what is there.
Evolution evolve(const Layout& before, const Shape& shape, const Writer& writer);

} // namespace cdc::sink
