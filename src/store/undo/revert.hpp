// Putting a source's rows back, with the caller's rights. The rows are planned, written in a subtransaction and then
// checked; a refusal or a dry run rolls the subtransaction back.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

struct RestoreRequest {
    TimestampTz as_of;
    std::optional<String> filter;
    double max_deleted;
    bool dry_run;
};

// These return the number of rows that they change, or would.
int64 restore_table(const catalog::Object& table, const RestoreRequest& request);
int64 undo_transaction(Lsn lsn, bool dry_run);

// Before a key is erased: notes on the rows that had it before or after another key that half of that change is gone.
// `transactions` are the retained ones that inserted or deleted the key.
void mark_key_changes(const catalog::Instance& instance, const Sql& is_key, const Set<Lsn>& transactions);

} // namespace cdc::store
