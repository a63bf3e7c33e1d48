// cdc_audit_log and cdc_diff: what has happened to rows, as jsonb. Both read by the active snapshot, and show what the
// current user may read.
#pragma once

#include "catalog/object.hpp"
#include "pg/function.hpp"

namespace cdc::store {

// An entry must meet each condition that is given. Both times are included.
struct AuditRequest {
    std::optional<catalog::Object> table;
    std::optional<Vector<std::optional<String>>> key_values; // only with a table
    TimestampTz from_time = DT_NOBEGIN;
    TimestampTz to_time = DT_NOEND;
    std::optional<Lsn> lsn;
    std::optional<String> actor;
    std::optional<String> login;
};

void write_audit_log(const AuditRequest& request, const pg::ResultSet& result);

void write_diff(const catalog::Object& table, TimestampTz from_time, TimestampTz to_time, const pg::ResultSet& result);

} // namespace cdc::store
