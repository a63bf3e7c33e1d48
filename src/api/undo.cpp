// Putting rows back, and erasing them.
#include "api/names.hpp"
#include "control/admin/forget.hpp"
#include "store/undo/revert.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_restore) {
    return call.result(store::restore_table(table_argument(call), {.as_of = call.get<int64>("as_of"),
                                                                   .filter = call.optional<String>("filter"),
                                                                   .max_deleted = share_argument(call, "max_deleted"),
                                                                   .dry_run = call.get<bool>("dry_run")}));
}

CDC_FUNCTION(cdc_undo) {
    return call.result(store::undo_transaction(call.get<int64>("lsn"), call.get<bool>("dry_run")));
}

CDC_FUNCTION(cdc_forget) {
    pg::require_read_committed("cdc_forget()");
    return call.result(control::forget(table_argument(call), call.get<Strings>("key_values")));
}

} // namespace cdc::api
