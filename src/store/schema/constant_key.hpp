// The column that stands in for the key of a transform that has no key columns, since an index needs a column.
//
// It is stored as a dropped column that is always NULL. No view, function or event shows it.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

inline constexpr const char* constant_key = "hdr__key";

inline Strings without_constant_key(Strings names) {
    names.erase(std::remove(names.begin(), names.end(), constant_key), names.end());
    return names;
}

// The columns that the change feed shows, which include the dropped ones.
inline Strings feed_names(const catalog::Instance& instance) {
    return without_constant_key(instance.all_names());
}

} // namespace cdc::store
