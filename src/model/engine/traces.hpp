// Finding what a forgotten row has left in a model by its provenance, and erasing it.
#pragma once

#include "model/engine/provenance.hpp"

namespace cdc::model {

// The rows of a model's provenance that name a forgotten row, in one way of reading its table.
struct Traces {
    TracedTable table;
    Sql provenance;   // the table
    Sql is_forgotten; // for its row `p`
    Strings values;   // of a lookup: the input's values that depend on it

    // A query for the stored keys that have such rows.
    Sql keys(const Fields& stored_key) const;
};

// Those of the row that an extent forgets. Without one, those of the rows that the vault under the model has lost.
Vector<Traces> traces_in(const catalog::Object& model, const InputTimelines& sources, const Extent& extent);

// A stage that rewrites all stored rows of those keys by the rules' without().
Stage erasing_stage(const Plan& plan, const Traces& traces);

// Takes the forgotten row out of the provenance itself.
void erase(const Traces& traces);

} // namespace cdc::model
