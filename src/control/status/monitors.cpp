#include "control/status/monitors.hpp"

extern "C" {
#include "catalog/pg_authid.h"
}

namespace cdc::control {
namespace {

constexpr const char* where_message_is = "cdc.status shows the message to its owner";

// Nothing if the line has left the error log. The error of a model with several bad keys starts with one key's line.
std::optional<String> logged_sqlstate(ObjectId id, const String& error) {
    const Vector<pg::Row> rows = catalog::query(R"(
        SELECT sqlstate FROM cdc.errors WHERE object_id = $1 AND starts_with($2, message)
        ORDER BY logged_at DESC LIMIT 1)",
                                                {id, error});
    return rows.empty() ? std::nullopt : rows.front().optional<String>(0);
}

} // namespace

bool is_monitor() {
    return pg::acts_for(ROLE_PG_MONITOR);
}

String error_without_values(StringView sqlstate) {
    return text("SQLSTATE {}; {}", sqlstate, where_message_is);
}

State without_values(State state, ObjectId id) {
    if (state.is_reason_of_mark) {
        state.reason = state.defect.empty() ? "it has yet to be brought in line with its source" : state.defect;
    }
    if (!state.error.empty() && state.error != state.defect) {
        const std::optional<String> sqlstate = logged_sqlstate(id, state.error);
        state.error = sqlstate ? error_without_values(*sqlstate) : where_message_is;
    }
    return state;
}

} // namespace cdc::control
