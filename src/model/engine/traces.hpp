// Finding what a forgotten row has left in a model by its provenance, and erasing it.
#pragma once

#include "model/engine/provenance.hpp"

namespace cdc::model {

// The rows of a model's provenance that name a forgotten row, in one way of reading its table.
struct Traces {
    TracedTable table;
    Sql provenance;    // the table
    Sql is_forgotten;  // for its row `p`
    bool removes_rows; // that the row made, and not just these of the input's values:
    Strings values;
    TimestampTz until = DT_NOEND; // the row keeps its values from then on

    // A query for the stored keys that have such rows.
    Sql keys(const Fields& stored_key) const;
};

// The traces of the row that an extent forgets. If it forgets none, the traces of the rows that the vault has lost.
Vector<Traces> traces_in(const catalog::Object& model, const InputTimelines& sources, const Extent& extent);

// A stage that rewrites all stored rows of the traces' keys by the rules' without().
Stage erasing_stage(const Plan& plan, const Traces& traces);

// Likewise for the erased values in the keys that name the row, which need no provenance. It is run over an extent that
// forgets the whole row. Nothing if the model has no such keys or values.
std::optional<Stage> blanking_stage(const Plan& plan, const Extent& extent);

// Takes the forgotten row, or the keys that its erased values have looked up, out of the provenance itself.
void erase(const Traces& traces);

} // namespace cdc::model
