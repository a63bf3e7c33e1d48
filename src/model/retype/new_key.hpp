// What a change of a captured table's key does to the models that read the table. They keep their business keys.
#pragma once

#include "catalog/access.hpp"

namespace cdc::model {

// `old_key` has the indexes of the stored columns that were the key. The next apply recomputes the models.
void follow_new_key(ObjectId source, const Vector<int>& old_key);

} // namespace cdc::model
