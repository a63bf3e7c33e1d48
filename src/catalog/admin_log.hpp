// cdc.admin_log: who enabled, altered, erased or dropped what. Its rows outlive their objects.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// Records that this session's login role has called the SQL function `call`, such as "cdc_forget", on the object with
// this name in cdc.status. The row commits or aborts with the call's work. Call it only if the call has changed
// something, and while the object still exists, so that its owner can read the row.
void log_admin_call(const char* call, StringView name);

} // namespace cdc::catalog
