// The steps that cdc_undo and cdc_restore share: from the states that keys are to have, to a plan that is carried out.
#pragma once

#include "catalog/object.hpp"
#include "store/schema/gaps.hpp"
#include "store/undo/revert_keys.hpp"

namespace cdc::store::revert {

// Makes active what the next statement would see: the caller's own may miss an earlier call in the same query.
struct StatementSnapshot {
    StatementSnapshot() {
        CommandCounterIncrement();
        PushCopiedSnapshot(GetTransactionSnapshot());
        UpdateActiveSnapshotCommandId();
    }
    ~StatementSnapshot() { PopActiveSnapshot(); }
    StatementSnapshot(const StatementSnapshot&) = delete;
    StatementSnapshot& operator=(const StatementSnapshot&) = delete;
};

// An error unless the current user can revert changes of this table.
catalog::Instance writable_instance(const catalog::Object& table);

// The columns that have a gap for which `matters` holds.
Strings columns_with_gap(const catalog::Instance& instance, FunctionRef<bool(const Gap&)> matters);

// `query` gives state_columns() without hdr__erased, for the rows as they were at `instant`. `check` sees the states
// that the plan is made from.
const Plan& add_plan(Plans& plans, const catalog::Instance& instance, TimestampTz instant, const Strings& unknown,
                     KeyEvents& events, const Sql& query, FunctionRef<void(const pg::RowStore& states)> check);

// Returns the number of rows changed, and logs the SQL function `call` for each table that has any.
int64 carry_out(const Plans& plans, bool dry_run, const char* call);

} // namespace cdc::store::revert
