// The arithmetic of one group's running totals.
#pragma once

#include "model/base/cells.hpp"
#include "transform/algebra/grouping.hpp"

namespace cdc::transform::algebra {

// Where a row of running totals has its parts: the key, a value for each aggregate, the ties of each extreme, and the
// failure. A grouping without a key has a constant for one.
struct TotalsLayout {
    explicit TotalsLayout(const Groups& groups);

    Vector<pg::Column> columns;
    int key_size;
    Vector<int> ties; // by aggregate

    int value(std::size_t aggregate) const { return key_size + static_cast<int>(aggregate); }
    int failure() const { return static_cast<int>(columns.size()) - 1; }

    // The column of one of the grouping's attributes.
    int position_of(const Groups& groups, const Attribute& attribute) const;
};

class GroupTotals {
public:
    GroupTotals(const Groups& groups, const TotalsLayout& layout);

    // Begins with a group's stored row, or with a group of no rows. The values are copied.
    void load(const pg::Row& row);
    void clear(model::Cells key);

    // Adds a row or takes one out; `arguments` has a value for each aggregate. New rows of an instant go first.
    void add(std::span<const model::Cell> arguments, bool is_new, bool has_failed);

    // Ends an instant. False if the group must be read again.
    bool settle();

    model::Cells cells() const { return cells_; }
    int64 rows() const { return DatumGetInt64(cells_[layout_.value(0)].value); }

private:
    void set(int position, model::Cell value);
    void add_to_count(int position, int64 step) { set(position, model::int64_cell(count_at(position) + step)); }
    int64 count_at(int position) const { return DatumGetInt64(cells_[position].value); }
    void add_to_sum(std::size_t index, Datum value, bool is_new);
    void add_to_extreme(std::size_t index, model::Cell value, bool is_new);

    const Groups& groups_;
    const TotalsLayout& layout_;
    model::Fields fields_;
    Vector<FmgrInfo> precedes_; // by aggregate
    model::Cells cells_;
    MemoryContext context_ = CurrentMemoryContext;
    bool is_lost_ = false;
};

} // namespace cdc::transform::algebra
