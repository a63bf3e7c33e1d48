// The days that ytd and prior read for the cells of an answer.
//
// What a query asks of a date dimension has two parts. Its periods (years, months, ranges of days) are moved. Its kinds
// of day (a weekday, a column that the owner added) are not: last year's Mondays are Mondays too.
#pragma once

#include "cube/query/mapping.hpp"

namespace cdc::cube {

class MovedDates {
public:
    MovedDates(const ResolvedQuery& resolved, std::size_t dimension, const TimeFrame& frame);

    // Without a period on an axis or in the slice, a cell has no earlier one and no year.
    bool has_period() const { return !periods_.uses[index_].is_left_out(); }

    // From the days of facts to their kinds, if the query asks for any.
    std::optional<Mapping> kinds() const;

    // From the days of facts to the periods that they are prior to.
    Mapping periods() const;

    // For ytd, in place of periods(). The query has no `key`, but a row for each `year` that a period takes facts of,
    // with the `last_day` that it takes.
    Mapping year_ends() const;

    // From the days of facts to their `year` and to the next `last_day` in a relation of year_ends().
    Mapping stretches(const Sql& year_ends) const;

    // A condition on a cell's coordinates: that the dimension has a day in the cell.
    Sql exists() const;

private:
    bool names(const char* column) const;
    Sql year_of(const Sql& day, Period year) const;
    Sql whole_years() const;
    Mapping earlier_days() const;
    Sql step_back(const Mapping& days, Period period) const;

    const ResolvedQuery& resolved_;
    std::size_t index_;
    const Dimension& dimension_;
    const TimeFrame& frame_;
    model::Definition calendar_;
    bool shows_days_ = false;
    ResolvedQuery periods_;
    ResolvedQuery kinds_;
};

} // namespace cdc::cube
