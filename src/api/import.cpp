// Importing history.
#include "control/admin/import.hpp"

#include "api/names.hpp"
#include "worker/wake.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_import_history) {
    pg::require_read_committed("cdc_import_history()");
    worker::wake_at_commit();
    const auto column = [&](StringView argument) {
        const std::optional<String> name = call.optional<String>(argument);
        return name ? std::optional(pg::parse_identifier(*name)) : std::nullopt;
    };
    return call.result(control::import_history(own_table_argument(call, "import a history into"),
                                               call.get<Oid>("source"),
                                               {column("valid_from"), column("valid_to"), column("period")}));
}

} // namespace cdc::api
