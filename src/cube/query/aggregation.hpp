// Measures that one pass over one of a cube's tables gives.
#pragma once

#include "cube/query/measure_cells.hpp"

namespace cdc::cube {

// The measures agree in their time frame and in what they count distinctly; a share's division is left to the caller.
// Nothing if they are empty in every cell, as ytd is without a date.
std::optional<MeasureCells> aggregate(const ResolvedQuery& resolved, const Vector<Measure>& measures);

// `GROUP BY` the columns, if there are any.
Sql grouped_by(const Strings& columns);

// The columns, and then the values as measures.
Sql select_list(const Strings& columns, const Vector<Sql>& values);

} // namespace cdc::cube
