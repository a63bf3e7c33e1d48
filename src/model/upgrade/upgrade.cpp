// Bringing models that an earlier version made to this version's format.
#include "model/base/definition.hpp"
#include "model/base/model.hpp"
#include "model/engine/basis.hpp"
#include "model/kind/kinds.hpp"
#include "model/retype/expressions.hpp"

namespace cdc::model {

// The next apply counts the rows that the model leaves out, and recomputes the model if it has a new basis: see
// basis.hpp. A model without inputs has neither.
void upgrade(const catalog::Object& model) {
    const bool is_renewed = model.kind == fact_kind.name && renew_day_references(model.id);
    catalog::Object latest = catalog::get_object(model.id);
    if (is_renewed) {
        outdate_basis(latest);
    }
    const Definition definition = Definition::of(latest);
    latest.due = latest.due || !definition.inputs.empty();
    definition.save_in(latest);
}

} // namespace cdc::model
