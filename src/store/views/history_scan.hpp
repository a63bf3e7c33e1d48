// A scan of one key's closed versions between two instants.
//
// The prior table's index finds the first version that ends after one instant, but can't know that the versions after
// the first which ends beyond the other instant all begin too late. This scan stops there.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "nodes/extensible.h"
}

namespace cdc::store {

inline constexpr const char* history_scan_name = "pg_cdc versions";

// A plan's custom_private has the index, and then an operator and a collation for each of the index's columns. Its
// custom_exprs has a value for each of those operators, and then the instant by which a version must have begun.
extern const CustomScanMethods history_scan_methods;

} // namespace cdc::store
