// A live view's scan of a whole current table. It stands in for a sequential scan with the filter cdc.is_live(), which
// would cost half as much again as reading the rows.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "nodes/extensible.h"
}

namespace cdc::store {

inline constexpr const char* live_scan_name = "pg_cdc live rows";

// The integers in a plan's custom_private. The position is -1 if deletes are shown.
enum LiveScanPart { scanned_instance, operation_position };

// For a plan whose custom_scan_tlist has plain columns, each once.
extern const CustomScanMethods live_scan_methods;

} // namespace cdc::store
