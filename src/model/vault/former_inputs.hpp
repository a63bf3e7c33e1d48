// Forgetting a source row in the hubs that no longer read its table. A hub keeps the keys that a dropped link or
// satellite has brought to it.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::model {

Vector<catalog::Object> hubs_once_fed_by(const catalog::Object& table);

// Removes the keys that only the forgotten row has held, and returns their number. `is_forgotten` is a condition on the
// table's versions, which must still be there. Given ordinals, only the keys that one of those columns had a part in
// count. It runs as the hub's owner, who holds the hub's lock.
int64 forget_former_keys(const catalog::Object& hub, const catalog::Instance& table, const Sql& is_forgotten,
                         const Vector<int32>& ordinals);

} // namespace cdc::model
