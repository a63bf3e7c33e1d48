// A model's stored definition as the arguments of a call. The definition follows renamed tables and columns and new
// types, which the call that the user once made doesn't. All names get their schemas.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::definitions {

// Overwrites those of `arguments` that the definition records.
void set_model_arguments(catalog::Options& arguments, const catalog::Object& model,
                         const model::Definition& definition);

// The same for the call of cdc_add_source that gives a hub or link one of its inputs.
void set_source_arguments(catalog::Options& arguments, const catalog::Object& model,
                          const model::Definition& definition, const model::Input& input);

void set_column_names(catalog::Options& arguments, const model::ColumnNames& names);

// The present name of the table that a model reads.
String table_read_by(const model::Reading& reading);

} // namespace cdc::definitions
