// How an axis shows the cells of an answer, which SQL knows as `c`.
#pragma once

#include "cube/query/resolved_query.hpp"

namespace cdc::cube {

struct Display {
    Sql value;  // of the column's own type on the axis of a column, and otherwise text
    Sql member; // the value as text
    Sql label;
    Sql order;
    Vector<Sql> expressions = {}; // common table expressions that it needs
    Sql join = {};
    Sql condition = {};
};

Display display_axis(const ResolvedQuery& resolved, std::size_t index);

} // namespace cdc::cube
