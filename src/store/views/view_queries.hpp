// The queries of the generated views, over all rows; store/views/row_security.hpp narrows them to the reader's. Those
// of the current and history views use only those functions of the extension that outlast it.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

Sql current_query(const catalog::Instance& instance);
Sql live_query(const catalog::Instance& instance);
Sql history_query(const catalog::Instance& instance);
Sql live_history_query(const catalog::Instance& instance);
Sql changes_query(const catalog::Instance& instance, const Sql& log);

// Describes a view's header columns for \d+.
void comment_on_headers(Oid view);

} // namespace cdc::store
