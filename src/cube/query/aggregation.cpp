#include "cube/query/aggregation.hpp"

#include "cube/definition/partials.hpp"
#include "cube/query/cell_scan.hpp"
#include "cube/query/periods.hpp"
#include "cube/query/solve.hpp"

namespace cdc::cube {
namespace {

Strings joined(Strings first, const Strings& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Combination moved_dimensions(const Cube& cube, const TimeFrame& frame) {
    Combination moved = 0;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        moved |= frame.moves(i) ? only(i) : 0;
    }
    return moved;
}

class Aggregation {
public:
    Aggregation(const ResolvedQuery& resolved, const Vector<Measure>& measures)
        : resolved_(resolved), cube_(resolved.cube), measures_(measures), frame_(measures.front().frame),
          counted_(measures.front().counted.empty() ? std::nullopt
                                                    : std::optional(cube_.dimension_called(measures.front().counted))),
          scan_(resolved, counted_ ? only(*counted_) : 0, moved_dimensions(cube_, frame_)) {}

    std::optional<MeasureCells> cells() {
        for (std::size_t i = 0; i < cube_.dimensions.size(); ++i) {
            if (frame_.moves(i) && !join_dates(i)) {
                return std::nullopt;
            }
        }
        const Strings own = scan_.coordinates();
        const Strings coordinates = joined(own, year_ends_.coordinates);
        if (stretches_ && frame_.to_date) {
            scan_.join_mapping(frame_.to_date->dimension, *stretches_);
        }
        Sql query = counted_     ? distinct_counts(cube_.dimensions[*counted_], own)
                    : stretches_ ? running_totals(own)
                                 : totals();
        if (stretches_) {
            query = "WITH year_ends AS (" + year_ends_.query + ")\n    " + query;
        }
        if (!conditions_.empty()) {
            query = "SELECT * FROM (SELECT * FROM (" + query + ") moved OFFSET 0) moved\n    WHERE " +
                    join(conditions_, " AND ");
        }
        return MeasureCells{query, coordinates};
    }

private:
    bool join_dates(std::size_t dimension) {
        const MovedDates dates(resolved_, dimension, frame_);
        if (!dates.has_period()) {
            return false;
        }
        if (const std::optional<Mapping> kinds = dates.kinds()) {
            scan_.join_mapping(dimension, *kinds);
        }
        if (frame_.to_date && frame_.to_date->dimension == dimension) {
            year_ends_ = dates.year_ends();
            stretches_ = dates.stretches("year_ends");
        } else {
            scan_.join_mapping(dimension, dates.periods());
        }
        conditions_.push_back(dates.exists());
        return true;
    }

    Vector<Sql> values(const Sql& weight) const {
        Vector<Sql> values;
        for (const Measure& measure : measures_) {
            values.push_back(measure_of_cells(cube_, measure, "a", weight));
        }
        return values;
    }

    Sql totals() const { return scan_.query({select_list({}, values(scan_.weight()))}); }

    // The table is summed for each stretch between two ends. Each end then gets a row among those sums, in which a
    // window collects what came before it, so that a year of days costs no more than its cells.
    Sql running_totals(const Strings& own) {
        const bool is_weighted = !scan_.weight().empty();
        if (is_weighted) {
            scan_.group_by("weight", scan_.weight());
        }
        const Strings series = joined(own, is_weighted ? Strings{"weight", "year"} : Strings{"year"});
        Strings names;
        Vector<Sql> sums;
        Vector<Sql> running;
        for (const Partial& partial : partials_of(measures_)) {
            names.push_back(partial.name(cube_));
            sums.push_back(partial.of_cells(cube_, "a") + " AS " + Identifier{names.back()});
            running.push_back(partial.of_cells(cube_, "a") + " OVER earlier AS " + Identifier{names.back()});
        }
        const auto nulls = [](const Strings& columns) {
            return join_each(
                columns, [](const String& column) { return Sql(", NULL AS ") + Identifier{column}; }, "");
        };
        const Strings& periods = year_ends_.coordinates;
        const Sql period_list = periods.empty() ? Sql() : ", " + column_list(periods);
        return sql(R"(SELECT {columns} FROM (
        WITH stretches AS ({stretches})
        SELECT {series}, is_end{periods}, {running}
        FROM (SELECT {series}, last_day, true AS is_end{periods}{no_partials}
              FROM (SELECT DISTINCT {series} FROM stretches) series JOIN year_ends USING (year)
              UNION ALL
              SELECT {series}, last_day, false{no_periods}, {partials} FROM stretches) a
        WINDOW earlier AS (PARTITION BY {series} ORDER BY last_day)) a
    WHERE is_end AND {facts} IS NOT NULL{groups})",
                   {{"columns", select_list(joined(own, periods), values(is_weighted ? "a.weight" : Sql()))},
                    {"stretches", scan_.query(sums)},
                    {"series", column_list(series)},
                    {"periods", period_list},
                    {"running", join(running)},
                    {"no_partials", nulls(names)},
                    {"no_periods", nulls(periods)},
                    {"partials", column_list(names)},
                    {"facts", Identifier{cube_.housekeeping.facts}},
                    {"groups", grouped_by(joined(own, periods))}});
    }

    // Hashing takes a cell's keys once each, so that only those are looked up and sorted. For ytd, a key counts from
    // its first stretch of the year.
    Sql distinct_counts(const Dimension& counted, const Strings& own) {
        scan_.group_by("counted", column_of("a", counted.fact_column));
        Sql from = "(" + scan_.query({}) + ") k";
        if (stretches_) {
            const Sql keys = column_list(joined(own, {"year", "counted"}));
            from = sql("(SELECT {keys}, min(last_day) AS since FROM {keys_by_stretch} GROUP BY {keys}) k\n"
                       "    JOIN year_ends e ON e.year = k.year AND e.last_day >= k.since",
                       {{"keys", keys}, {"keys_by_stretch", from}});
        }
        Sql member = counted.is_attribute ? Sql("k.counted[1]") : Sql("nullif(k.counted, 0)");
        if (!counted.start_date.empty()) {
            from += sql("\n    LEFT JOIN (SELECT {key} AS key, min({key}) OVER (PARTITION BY {member}) AS member\n"
                        "               FROM {table} d WHERE {key} <> 0) m ON m.key = k.counted",
                        {{"key", column_of("d", counted.key)},
                         {"member", column_list(counted.business_key, "d")},
                         {"table", pg::name_of(counted.table)}});
            member = "m.member";
        }
        const Strings coordinates = joined(own, year_ends_.coordinates);
        const Vector<Sql> counts(measures_.size(), "count(DISTINCT " + member + ")");
        return sql(
            "SELECT {columns}\n    FROM {from}{groups} HAVING count(*) > 0",
            {{"columns", select_list(coordinates, counts)}, {"from", from}, {"groups", grouped_by(coordinates)}});
    }

    const ResolvedQuery& resolved_;
    const Cube& cube_;
    const Vector<Measure>& measures_;
    const TimeFrame& frame_;
    std::optional<std::size_t> counted_;
    CellScan scan_;
    Mapping year_ends_;
    std::optional<Mapping> stretches_;
    Vector<Sql> conditions_;
};

} // namespace

std::optional<MeasureCells> aggregate(const ResolvedQuery& resolved, const Vector<Measure>& measures) {
    return Aggregation(resolved, measures).cells();
}

Sql grouped_by(const Strings& columns) {
    return columns.empty() ? Sql() : "\n    GROUP BY " + column_list(columns);
}

Sql select_list(const Strings& columns, const Vector<Sql>& values) {
    Vector<Sql> list;
    for (const String& column : columns) {
        list.emplace_back(Identifier{column});
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
        list.push_back(values[i] + " AS " + Identifier{measure_column(i)});
    }
    return join(list);
}

} // namespace cdc::cube
