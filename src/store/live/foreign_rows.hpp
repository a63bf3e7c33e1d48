// The rows of an instance's two foreign tables, which put the reader under the views.
#pragma once

#include "store/read/change_reader.hpp"
#include "store/schema/version.hpp"

namespace cdc::store {

struct RowRequest {
    const catalog::Instance& instance;
    Snapshot snapshot;
    const KeyFilter* filter; // null for every key
    FunctionRef<bool(Header)> needs;
    FunctionRef<void(const Version&)> emit;
};

// The unapplied changes that a snapshot sees; nothing if there are none, or before the first load.
std::optional<Selection> unapplied_selection(const catalog::Instance& instance, Snapshot snapshot);

// The pending table: each unapplied version, and each stored one that they close or overwrite. `replace` hears of the
// rows of the current table that these stand in for. Returns why the result may differ from the source, or null.
const char* read_pending(const RowRequest& request, const Selection& selection, bool open_only,
                         FunctionRef<void(const ItemPointerData&)> replace);

// The log table: each retained change of a selection, and this transaction's own if its range is open. An update gives
// two rows.
void read_log(const RowRequest& request, Selection selection);

} // namespace cdc::store
