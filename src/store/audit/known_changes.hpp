// A value that was unknown and is then read for the first time has not changed, as far as anyone can tell.
#pragma once

#include "store/audit/entry.hpp"

namespace cdc::store::audit {

class KnownChanges {
public:
    explicit KnownChanges(const catalog::Instance& instance);

    // The entry without the changed columns whose value is unknown in one of its rows. Nothing if it has no others.
    std::optional<Entry> of(const Entry& entry) const;

private:
    // A column whose past is partly unknown; see store/schema/gaps.hpp.
    struct LateColumn {
        Vector<int> ordinals; // its own, and those of the stored columns that hold its misfits and its originals
        TimestampTz gap_end;
    };

    static bool is_unknown(const LateColumn& column, const RowState& row);

    int column_count_;
    Vector<LateColumn> late_columns_;
};

} // namespace cdc::store::audit
