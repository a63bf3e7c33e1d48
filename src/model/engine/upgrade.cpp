// Bringing models that an earlier version made to this version's format.
#include "model/base/model.hpp"

namespace cdc::model {

// The next apply counts the rows that the model leaves out, and recomputes it if it has a new basis: see basis.hpp. A
// model without a source, such as a cube, has neither.
void upgrade(const catalog::Object& model) {
    if (catalog::Object latest = catalog::get_object(model.id); latest.options.has("source")) {
        latest.due = true;
        catalog::update_object(latest);
    }
}

} // namespace cdc::model
