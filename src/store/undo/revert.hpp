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

// Keys that are about to leave the store with their history.
struct LeavingKeys {
    Sql query;
    bool is_partition = false; // their changes stay, and the query reads the source as its owner
};

// Notes on the rows that had one of those keys before or after another that half of that change is gone.
// `transactions` are retained ones that inserted or deleted such a key, beside those that the history shows.
void mark_key_changes(const catalog::Instance& instance, const LeavingKeys& leaving, Set<Lsn> transactions = {});

} // namespace cdc::store
