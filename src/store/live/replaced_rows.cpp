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

ReplacedRows* ReplacedRows::in_query(MemoryContext query, ObjectId instance) {
    const pg::InContext scope(query);
    auto* replaced = pg::make<ReplacedRows>();
    Vector<uint64>& rows = replaced->rows_;
    const auto add = [&](const ItemPointerData& row) { rows.push_back(number_of(row)); };
    if (!visit_replaced_rows(query, instance, add)) {
        read_replaced_rows(instance, add);
    }
    rows.push_back(std::numeric_limits<uint64>::max());
    std::sort(rows.begin(), rows.end());
    return replaced;
}

void ReplacedRows::seek(uint64 number) {
    const auto found = std::lower_bound(rows_.begin(), rows_.end(), number);
    below_ = found == rows_.begin() ? 0 : found[-1];
    next_ = *found;
}

} // namespace cdc::store
