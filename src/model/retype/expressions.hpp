// Bringing the expressions of a definition to the new types of the columns that they read.
#pragma once

#include "model/base/vault_readers.hpp"

namespace cdc::model {

// Makes a model's filters, lookups and values what its declaring call would make them now that some columns no longer
// have their `old_types`. An expression that such a call would refuse stays as it is. Returns whether any has changed.
bool retype_expressions(ObjectId id, const ColumnTypes& old_types);

// Likewise brings a fact's references to date dimensions from the form of version 0.1.0, which rounded a yyyymmdd.
bool renew_day_references(ObjectId id);

} // namespace cdc::model
