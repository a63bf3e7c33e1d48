// What cdc.status says of a model beside its state.
#include "model/model.hpp"

namespace cdc::model {

Strings remarks(const catalog::Object& /*model*/) {
    return {};
}

} // namespace cdc::model
