// Bringing models that an earlier version made to this version's format.
#include "model/base/definition.hpp"
#include "model/base/model.hpp"

namespace cdc::model {

// The next apply counts the rows that the model leaves out, and recomputes the model if it has a new basis: see
// basis.hpp. A model without inputs has neither.
void upgrade(const catalog::Object& model) {
    catalog::Object latest = catalog::get_object(model.id);
    const Definition definition = Definition::of(latest);
    latest.due = latest.due || !definition.inputs.empty();
    definition.save_in(latest);
}

} // namespace cdc::model
