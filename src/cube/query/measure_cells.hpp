// The values of a cube's declared measures in the cells of an answer, before any formula.
#pragma once

#include "cube/query/resolved_query.hpp"

namespace cdc::cube {

struct MeasureCells {
    Sql query; // of the coordinates, and of each measure under its measure_column()
    Strings coordinates;
};

MeasureCells measure_cells(const ResolvedQuery& resolved, const Vector<Measure>& measures);

} // namespace cdc::cube
