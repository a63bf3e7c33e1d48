// Which of its inputs' columns a query's result comes from. Erasing goes by this.
#pragma once

#include "transform/query/definition.hpp"

namespace cdc::transform {

// Into Definition::inputs and their columns, and likewise into ResolvedQuery::inputs and theirs.
using InputColumn = std::pair<int, int>;

struct ColumnLineage {
    String name;
    Set<InputColumn> reads;   // the columns from which its values are computed
    Set<InputColumn> copy_of; // those whose value it has in each row, unless an outer join has made it NULL
};

struct Lineage {
    Vector<ColumnLineage> columns;
    Set<InputColumn> conditions; // the columns that decide which rows there are: of filters, joins, groups and limits

    // The inputs of which a result row that has a copy of one row's key has no values from any other row.
    Set<int> single_row_inputs = {};
};

// It goes by the definition alone, and so serves for a transform that can't be computed any more.
Lineage lineage_of(const Definition& definition);

} // namespace cdc::transform
