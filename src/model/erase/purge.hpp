// Erasing from a model what it has from some dropped columns of a captured table.
//
// A model that still reads such a column can't be computed, so its tables are updated as they are. One that has been
// replaced since may have values of it in the rows that were not recomputed then.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::model {

// The names of a model's values that may have come from the columns, and of the columns that its rows can't do
// without. `indexes` are those of the stored columns.
Strings names_to_purge(const catalog::Object& model, const catalog::Instance& table, const Set<int>& indexes);

// Returns the number of rows written. It refuses a model whose rows are keyed, placed or joined by one of the columns.
// The caller holds the locks of the model and of what it reads, runs this as its owner, and has its readers follow.
int64 purge_values(const catalog::Object& model, const catalog::Instance& table, const Set<int>& indexes);

// Likewise for what a dimension has from some attributes of a satellite. It is recomputed as it follows the satellite,
// which can't reach the rows that are older than the history of a table that it looks up.
int64 purge_copies(const catalog::Object& dimension, const catalog::Object& satellite, const Strings& attributes);

} // namespace cdc::model
