// Bringing models that an earlier version made to this version's format.
#include "model/model.hpp"

namespace cdc::model {

void upgrade(const catalog::Object& /*model*/) {}

} // namespace cdc::model
