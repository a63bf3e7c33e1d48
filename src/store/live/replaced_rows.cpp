#include "store/live/replaced_rows.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/live/foreign_scan.hpp"
#include "store/live/foreign_rows.hpp"
#include "store/views/grants.hpp"
#include "store/views/row_security.hpp"

namespace cdc::store {

namespace {

// For a query whose branches run apart, as Citus runs them beside a distributed table. No scan has checked its rights.
void read_replaced_rows(ObjectId id, FunctionRef<void(const ItemPointerData&)> visit) {
    if (!may_read(id) || !sees_all_rows(id)) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, "cdc.is_live() works only within a live view");
    }
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const catalog::Instance instance = catalog::get_instance(id);
    if (const std::optional<Selection> selection = unapplied_selection(instance, GetActiveSnapshot())) {
        read_pending({instance, GetActiveSnapshot(), nullptr, [](Header) { return false; }, [](const Version&) {}},
                     *selection, true, visit);
    }
}

} // namespace

void RowSet::seek(uint64 number) {
    const auto found = std::lower_bound(rows_.begin(), rows_.end(), number);
    below_ = found == rows_.begin() ? 0 : found[-1];
    next_ = found == rows_.end() ? std::numeric_limits<uint64>::max() : *found;
}

ReplacedRows* ReplacedRows::in_query(MemoryContext query, ObjectId instance) {
    const pg::InContext scope(query);
    auto* replaced = pg::make<ReplacedRows>();
    replaced->scans_ = pending_scans(query, instance);
    if (replaced->scans_.empty()) {
        replaced->all_ = pg::make<RowSet>();
        read_replaced_rows(instance, [&](const ItemPointerData& row) { replaced->all_->add(row); });
        replaced->all_->sort();
    }
    return replaced;
}

bool ReplacedRows::ask_scans(const ItemPointerData& row) {
    if (scans_.size() == 1) {
        all_ = scans_.front()->replaced_rows();
    }
    return std::ranges::any_of(scans_, [&](PendingScan* scan) { return scan->replaces(row); });
}

} // namespace cdc::store
