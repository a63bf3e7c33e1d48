// The conditions of a call of cdc_audit_log, for one table.
#pragma once

#include "store/audit/audit.hpp"
#include "store/audit/entry.hpp"

namespace cdc::store::audit {

struct Wanted {
    // Make it as the table's owner: reading a key may run the checks of a domain in it.
    Wanted(const catalog::Instance& table, const AuditRequest& call);

    // All conditions but the key, which the readers apply.
    bool passes(const Entry& entry) const;

    const catalog::Instance& instance;
    const AuditRequest& request;
    capture::Image key; // absent for all keys
};

} // namespace cdc::store::audit
