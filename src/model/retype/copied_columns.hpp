// Converting, in place, the columns of a model's tables that hold a source's values as they are.
#pragma once

#include "model/base/definition.hpp"
#include "store/ddl/retype.hpp"

namespace cdc::model {

using Retypings = Vector<const store::Retyping*>;

struct Unconverted {
    Vector<pg::Column> columns; // in which some value stays as it was
    Strings ambiguous;          // those of them in which such a value can be taken for a converted one
};

// Converts what the model's first input has copied from one of its tables.
Unconverted convert_copies(const catalog::Object& model, const Definition& definition, const Reading& reading,
                           const Retypings& retypings);

// Converts the keys of a captured table's rows where the model's provenance lists them.
void convert_row_keys(const catalog::Object& model, const Definition& definition, const catalog::Instance& source,
                      const Retypings& retypings);

} // namespace cdc::model
