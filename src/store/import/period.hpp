// The columns in which a history that was kept elsewhere has its periods.
#pragma once

#include "pg/relation.hpp"

namespace cdc::store {

// Either a start and an end, or a range.
struct PeriodNames {
    std::optional<String> from = {};
    std::optional<String> to = {};
    std::optional<String> range = {};
};

class Period {
public:
    // Checks the names that are given. Without any, it looks for those of dbt, temporal_tables and type 2 tables.
    Period(Oid relation, const PeriodNames& given);

    // The start or the range of the same name in another relation, whose rows have yet to end.
    std::optional<Period> of_present_rows(Oid relation) const;

    // Three values of a row: its start, its end, which is excluded, and whether the period is empty. A missing bound is
    // NULL, and so is the third value for a range that is.
    Sql bounds() const;
    Sql has_start() const;

    bool is_range(StringView column) const { return is_range_ && start_.name == column; }
    bool is_end(StringView column) const { return end_ && end_->name == column; }

    // The range as it was until the row was replaced: without an end.
    Sql open_range() const;

private:
    Period() = default;
    Sql range() const;

    pg::Column start_; // or the range
    std::optional<pg::Column> end_;
    bool is_range_ = false;
};

} // namespace cdc::store
