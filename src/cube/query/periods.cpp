#include "cube/query/periods.hpp"

#include "model/dimension/calendar.hpp"

namespace cdc::cube {
namespace {

bool is_kind_of_day(const model::Definition& calendar, const Axis& axis) {
    const Strings columns = model::calendar_columns();
    return axis.kind == Axis::Kind::column && std::none_of(columns.begin(), columns.end(), [&](const String& column) {
               return calendar.housekeeping_name(column) == axis.column && column != "day_of_week" &&
                      column != "day_name" && column != "is_weekend";
           });
}

// The start of a list of columns.
Sql leading(const Strings& columns) {
    return columns.empty() ? Sql() : column_list(columns) + ", ";
}

Sql partition_by(const Strings& columns) {
    return columns.empty() ? Sql() : "PARTITION BY " + column_list(columns);
}

// How far the fiscal year is ahead of the calendar's.
Sql fiscal_lead(const model::Definition& calendar) {
    return sql("interval '{months} months'", {{"months", (13 - calendar.settings.fiscal_year_start) % 12}});
}

} // namespace

MovedDates::MovedDates(const ResolvedQuery& resolved, std::size_t dimension, const TimeFrame& frame)
    : resolved_(resolved), index_(dimension), dimension_(resolved.cube.dimensions[dimension]), frame_(frame),
      calendar_(model::Definition::of(catalog::get_object(dimension_.id))), periods_(resolved), kinds_(resolved) {
    const DimensionUse& use = resolved.uses[dimension];
    shows_days_ = std::any_of(use.axes.begin(), use.axes.end(), [&](std::size_t axis) {
        return resolved.axes[axis].kind == Axis::Kind::members ||
               resolved.axes[axis].column == dimension_.business_key.front();
    });
    const auto is_kind = [&](const Axis& axis) { return is_kind_of_day(calendar_, axis); };
    DimensionUse& periods = periods_.uses[dimension];
    DimensionUse& kinds = kinds_.uses[dimension] = {};
    periods.axes.clear();
    periods.slices.clear();
    periods.levels.clear();
    // Beside an axis of single days, an axis of weekdays only labels them.
    for (const std::size_t axis : use.axes) {
        (!shows_days_ && is_kind(resolved.axes[axis]) ? kinds : periods).axes.push_back(axis);
    }
    Vector<Axis> labels;
    for (const LevelFormulas& level : use.levels) {
        const Axis& axis = *resolved.calculations.level(level.number);
        const bool is_label = shows_days_ && level.axis;
        (!is_label && is_kind(axis) ? kinds : periods).levels.push_back(level);
        if (is_label) {
            labels.push_back(axis);
        }
    }
    for (std::size_t i = 0; i < use.slices.size(); ++i) {
        const Axis& axis = use.slices[i].axis;
        const bool is_label =
            std::any_of(labels.begin(), labels.end(), [&](const Axis& label) { return is_same_column(label, axis); });
        if (use.member_slice == i) {
            periods.member_slice = periods.slices.size();
        }
        (!is_label && is_kind(axis) ? kinds : periods).slices.push_back(use.slices[i]);
    }
}

// Whether the periods are told by a column of the calendar.
bool MovedDates::names(const char* column) const {
    const String name = calendar_.housekeeping_name(column);
    const auto has_it = [&](const Axis& axis) {
        return axis.column == name || (axis.kind == Axis::Kind::levels && contains(axis.hierarchy->levels, name));
    };
    const DimensionUse& use = periods_.uses[index_];
    return std::any_of(use.axes.begin(), use.axes.end(), [&](std::size_t i) { return has_it(resolved_.axes[i]); }) ||
           std::any_of(use.slices.begin(), use.slices.end(), [&](const Slice& slice) { return has_it(slice.axis); });
}

Sql MovedDates::year_of(const Sql& day, Period year) const {
    return sql(year == Period::fiscal_year ? "date_part('year', {day} + {lead})::int"
               : year == Period::iso_year  ? "date_part('isoyear', {day})::int"
                                           : "date_part('year', {day})::int",
               {{"day", day}, {"lead", fiscal_lead(calendar_)}});
}

// Stands in for the dimension's table, with every day of the years that the table touches and with the date as the
// key. The year before a year that the table has only half of is still a whole year.
Sql MovedDates::whole_years() const {
    const Sql date = column_list(dimension_.business_key);
    const Sql table = pg::name_of(dimension_.table);
    if (shows_days_) {
        const Strings columns = dimension_.axis_columns();
        return sql(
            "(SELECT {date} AS {key}, {columns} FROM {table} WHERE {key} <> 0) d",
            {{"date", date}, {"key", Identifier{dimension_.key}}, {"columns", column_list(columns)}, {"table", table}});
    }
    const Period year = names("fiscal_year") ? Period::fiscal_year
                        : names("iso_year")  ? Period::iso_year
                                             : Period::year;
    const char* start = year == Period::fiscal_year ? "(make_date({year}, 1, 1) - {lead})::date"
                        : year == Period::iso_year  ? "date_trunc('week', make_date({year}, 1, 4)::timestamp)::date"
                                                    : "make_date({year}, 1, 1)";
    const auto start_of = [&](const Sql& number) {
        return sql(start, {{"year", number}, {"lead", fiscal_lead(calendar_)}});
    };
    Strings columns;
    for (const String& column : model::calendar_columns()) {
        columns.push_back(calendar_.housekeeping_name(column));
    }
    const auto value_of = [&](const String& column) {
        return contains(columns, column) ? column_of("r", column)
                                         : sql("(SELECT {column} FROM {table} d WHERE d.{date} = days.day) AS {column}",
                                               {{"column", Identifier{column}}, {"table", table}, {"date", date}});
    };
    return sql(R"((
            SELECT days.day AS {key}, {values}
            FROM unnest(ARRAY(SELECT {start} + generate_series(0, {next} - {start} - 1)
                              FROM (SELECT DISTINCT {year} AS year FROM {table} d WHERE {key} <> 0) years)) days (day),
                 LATERAL ({row}) r ({key}, {columns})) d)",
               {{"key", Identifier{dimension_.key}},
                {"values", join_each(dimension_.axis_columns(), value_of)},
                {"start", start_of("year")},
                {"next", start_of("year + 1")},
                {"year", year_of(date, year)},
                {"table", table},
                {"row", model::calendar_row(calendar_, "days.day")},
                {"columns", column_list(columns)}});
}

// A day without a counterpart, such as the 31st, has no prior day. A period that holds the end of a month (or of a year
// of weeks) along with a day next to it takes the rest of the earlier one, which may be longer.
Sql MovedDates::step_back(const Mapping& days, Period period) const {
    if (period == Period::day) {
        return sql("SELECT {coordinates}key - 1 AS key FROM ({days}) days",
                   {{"coordinates", leading(days.coordinates)}, {"days", days.query}});
    }
    const bool by_weeks = period == Period::year && (names("iso_year") || names("iso_week"));
    const int months = period == Period::year ? 12 : period == Period::quarter ? 3 : 1;
    const Sql earlier = by_weeks
                            ? "date_trunc('week', make_date(date_part('isoyear', key)::int - 1, 1, 4)::timestamp)::date"
                              " + (date_part('week', key) * 7 + date_part('isodow', key) - 8)::int"
                            : sql("(key - interval '{months} months')::date", {{"months", months}});
    return sql(
        R"(
        SELECT {coordinates}earlier + generate_series(0, CASE WHEN is_end THEN {rest} ELSE 0 END) AS key
        FROM (SELECT *, {earlier} AS earlier,
                     date_part({span}, key + 1) <> date_part({span}, key) AND {has_neighbor} AS is_end
              FROM ({days}) days WINDOW cell AS ({partition} ORDER BY key)) days
        WHERE date_part({place}, earlier) = date_part({place}, key) OR is_end AND {rest} > 0)",
        {{"coordinates", leading(days.coordinates)},
         {"earlier", earlier},
         {"span", Literal{by_weeks ? "isoyear" : "month"}},
         {"place", Literal{by_weeks ? "week" : "day"}},
         {"has_neighbor", by_weeks ? Sql("lag(key, 7) OVER cell = key - 7")
                                   : Sql("(lag(key) OVER cell = key - 1 OR lead(key) OVER cell = key + 1)")},
         {"rest", by_weeks ? Sql("CASE date_part('week', earlier + 1) WHEN 53 THEN 7 ELSE 0 END")
                           : Sql("(date_trunc('month', earlier::timestamp) + interval '1 month')::date - 1 - earlier")},
         {"days", days.query},
         {"partition", partition_by(days.coordinates)}});
}

// From the days that the priors lead back to, to their cells. The mapping's `key` is a date.
Mapping MovedDates::earlier_days() const {
    Mapping days = map_dimension(periods_, index_, whole_years());
    for (const DatePeriod& prior : frame_.priors) {
        if (prior.dimension == index_) {
            days.query = step_back(days, prior.period);
        }
    }
    return days;
}

std::optional<Mapping> MovedDates::kinds() const {
    return kinds_.uses[index_].is_left_out() ? std::nullopt : std::optional(map_dimension(kinds_, index_));
}

Mapping MovedDates::periods() const {
    Mapping days = earlier_days();
    days.query = sql("SELECT {key} AS key{coordinates} FROM ({days}) days JOIN {table} d ON {date} = days.key",
                     {{"key", column_of("d", dimension_.key)},
                      {"coordinates", days.coordinates.empty() ? Sql() : ", " + column_list(days.coordinates, "days")},
                      {"days", days.query},
                      {"table", pg::name_of(dimension_.table)},
                      {"date", column_list(dimension_.business_key, "d")}});
    return days;
}

// An unbroken period takes only the year that it ends in. One that recurs, such as every March, takes each of its
// years.
Mapping MovedDates::year_ends() const {
    Mapping days = earlier_days();
    days.query = sql(R"(
        SELECT {coordinates}year, last_day
        FROM (SELECT {coordinates}{year} AS year, max(key) AS last_day,
                     max(key) = max(max(key)) OVER cell
                     OR sum(count(*)) OVER cell <= max(max(key)) OVER cell - min(min(key)) OVER cell AS is_taken
              FROM ({days}) days GROUP BY {coordinates}{year} WINDOW cell AS ({partition})) years
        WHERE is_taken)",
                     {{"coordinates", leading(days.coordinates)},
                      {"year", year_of("key", frame_.to_date.value_or(DatePeriod()).period)},
                      {"days", days.query},
                      {"partition", partition_by(days.coordinates)}});
    return days;
}

Mapping MovedDates::stretches(const Sql& year_ends) const {
    const Sql date = column_list(dimension_.business_key, "d");
    return {sql(R"(SELECT * FROM (
            SELECT key, year, min(last_day) OVER (PARTITION BY year ORDER BY day DESC) AS last_day
            FROM (SELECT {key}, {year}, {date}, NULL FROM {table} d
                  UNION ALL
                  SELECT NULL, year, last_day, last_day FROM {ends}) days (key, year, day, last_day)) days
        WHERE last_day IS NOT NULL)",
                {{"key", column_of("d", dimension_.key)},
                 {"year", year_of(date, frame_.to_date.value_or(DatePeriod()).period)},
                 {"date", date},
                 {"table", pg::name_of(dimension_.table)},
                 {"ends", year_ends}}),
            {"year", "last_day"}};
}

// As text, rows that have NULLs can be hashed.
Sql MovedDates::exists() const {
    const Mapping days = map_dimension(resolved_, index_);
    return sql("ROW({coordinates})::text IN (SELECT ROW({coordinates})::text FROM ({days}) days)",
               {{"coordinates", column_list(days.coordinates)}, {"days", days.query}});
}

} // namespace cdc::cube
