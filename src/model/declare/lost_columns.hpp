// Keeping what a model has of a column that its source lost, and then got again without its past.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

bool has_lost_column(const Definition& definition);

// Notes in a new definition's state the values that no longer come from the columns that they came from.
void note_former_values(const catalog::Object& model, const Definition& earlier, Definition& definition);

// Notes the time in a model that has just lost a column which it reads. The caller saves the model.
void note_lost_column(catalog::Object& model);

// Has a new definition leave alone the rows that were computed before that, if it would make their values unknown.
void keep_known_values(const catalog::Object& model, const Definition& earlier, Definition& definition);

} // namespace cdc::model
