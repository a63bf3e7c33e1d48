#include "store/row_security.hpp"

namespace cdc::store {

void follow_row_security(ObjectId /*id*/) {}

} // namespace cdc::store
