// A definition as one level of string keys, such as `input_2.lookup_1.source`. Version 0.1.0 stored definitions so, and
// the error for a repeated declaration names a difference by these keys. No other file knows them.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

// Whether a model or a cube is still stored as 0.1.0 left it. It can be read until model::upgrade() converts it.
bool is_stored_flat(const catalog::Object& model);

// Reads a flat definition. The result lacks the call that declared the model, which 0.1.0 didn't store.
Definition from_flat(const catalog::Options& flat);

// What a declaration determines: neither the state nor the calls.
catalog::Options to_flat(const Definition& definition);

// The two directions for `column_names`, which cubes have too.
ColumnNames column_names_from_flat(const catalog::Options& flat);
void add_flat_column_names(catalog::Options& flat, const ColumnNames& names);

} // namespace cdc::model
