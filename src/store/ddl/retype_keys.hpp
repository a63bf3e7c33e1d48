// Checking that a retyping of key columns leaves each row of the history a key of its own.
#pragma once

#include "store/ddl/retype_values.hpp"

namespace cdc::store::retype {

// Refuses the retypings unless each old key becomes one new key. Call it after survey(), while the converter runs.
void require_keys_kept(const catalog::Instance& instance, const Vector<Retyping>& retypings, Converter& converter);

} // namespace cdc::store::retype
