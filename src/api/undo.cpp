// Putting rows back, and erasing them.
#include "api/names.hpp"
#include "catalog/admin_log.hpp"
#include "control/admin/erase_displaced.hpp"
#include "control/admin/forget.hpp"
#include "store/undo/revert.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_restore) {
    return call.result(
        store::restore_table(own_table_argument(call, "restore"), {.as_of = call.get<int64>("as_of"),
                                                                   .filter = call.optional<String>("filter"),
                                                                   .max_deleted = share_argument(call, "max_deleted"),
                                                                   .dry_run = call.get<bool>("dry_run")}));
}

CDC_FUNCTION(cdc_undo) {
    return call.result(store::undo_transaction(call.get<int64>("lsn"), call.get<bool>("dry_run")));
}

CDC_FUNCTION(cdc_forget) {
    pg::require_read_committed("cdc_forget()");
    const catalog::Object table = own_table_argument(call, "forget a key of");
    const auto key = call.get<Strings>("key_values");
    const std::optional<Strings> columns = columns_argument(call, "columns");
    int64 erased = columns ? control::forget_values(table, key, *columns) : control::forget(table, key);
    erased += control::forget_in_displaced(table, key, columns);
    control::warn_of_stalled_sinks();
    if (erased > 0) {
        catalog::log_admin_call("cdc_forget", table.name);
    }
    return call.result(erased);
}

CDC_FUNCTION(cdc_purge_column) {
    pg::require_read_committed("cdc_purge_column()");
    const catalog::Object table = own_table_argument(call, "purge a column of");
    const String column = pg::parse_identifier(call.get<String>("column_name"));
    int64 purged = control::purge_column(table, column);
    purged += control::purge_in_displaced(table, column);
    control::warn_of_stalled_sinks();
    if (purged > 0) {
        catalog::log_admin_call("cdc_purge_column", table.name);
    }
    return call.result(purged);
}

} // namespace cdc::api
