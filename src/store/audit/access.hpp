// What the current user may learn of a table's past: no more than from its generated views.
//
// The store is read as its owner, who also converts the values. In between, the rows of a reader to whom policies apply
// pass through a query of that reader's own, which has the condition of the protected views.
#pragma once

#include "catalog/object.hpp"
#include "store/audit/entry_json.hpp"

namespace cdc::store::audit {

// It locks nothing of the table.
struct Rights {
    explicit Rights(ObjectId table);

    bool reads_log = false;      // its versions, or its changes if it keeps no history
    bool reads_changes = false;  // as the changes view shows them
    bool reads_instants = false; // as the as-of function shows them
};

// `view` is the suffix of the view that the user needs.
[[noreturn]] void refuse_past(const catalog::Object& table, const char* view);

bool has_policies_for_reader(const catalog::Object& table, const catalog::Instance& instance);

// Runs `read` as the table's owner, and then `visit` with what the current user's policies pass of its entries.
void screen_entries(const catalog::Instance& instance, FunctionRef<void(EntryVisitor)> read, EntryVisitor visit);

// Runs `read` as the table's owner, and calls `show` with what the current user may see of its entries. An update of
// which one row is hidden is shown as a delete or an insert.
void show_entries(const catalog::Object& table, const catalog::Instance& instance, FunctionRef<void(EntryVisitor)> read,
                  FunctionRef<void(const Entry&, const EntryJson&)> show);

} // namespace cdc::store::audit
