#include "cube/query/measure_cells.hpp"

#include "cube/query/aggregation.hpp"
#include "cube/query/solve.hpp"

namespace cdc::cube {
namespace {

// Measures that are worked out together, with their places among all.
struct Group {
    Vector<Measure> measures;
    Vector<std::size_t> places;
};

Vector<Group> groups_of(const Vector<Measure>& measures) {
    Vector<Group> groups;
    for (std::size_t place = 0; place < measures.size(); ++place) {
        const Measure& measure = measures[place];
        auto group = std::find_if(groups.begin(), groups.end(), [&](const Group& other) {
            const Measure& first = other.measures.front();
            return first.frame == measure.frame && first.counted == measure.counted &&
                   first.share_of == measure.share_of;
        });
        group = group == groups.end() ? groups.emplace(groups.end()) : group;
        group->measures.push_back(measure);
        group->places.push_back(place);
    }
    return groups;
}

// Coordinates may be NULL, so a window brings each total to its parts where a join could not hash them.
std::optional<MeasureCells> shares(const ResolvedQuery& resolved, Vector<Measure> measures, std::size_t dimension) {
    const std::optional<MeasureCells> parts = aggregate(resolved, measures);
    ResolvedQuery overall = resolved;
    overall.uses[dimension] = {};
    Vector<Sql> values;
    Vector<Sql> quotients;
    for (Measure& measure : measures) {
        measure.frame = measure.frame.without(dimension);
        values.emplace_back(Identifier{measure_column(values.size())});
        quotients.push_back(sql("{value}::numeric / nullif(max({value}) FILTER (WHERE is_total) OVER whole, 0)",
                                {{"value", values.back()}}));
    }
    const std::optional<MeasureCells> totals = aggregate(overall, measures);
    if (!parts || !totals) {
        return std::nullopt;
    }
    Vector<Sql> total_columns;
    for (const String& coordinate : parts->coordinates) {
        total_columns.push_back(contains(totals->coordinates, coordinate) ? Sql(Identifier{coordinate}) : Sql("NULL"));
    }
    total_columns.insert(total_columns.end(), values.begin(), values.end());
    const Sql query =
        sql(R"(SELECT {columns} FROM (
    SELECT is_total, {quotients}
    FROM (SELECT false AS is_total, {columns} FROM ({parts}) parts
          UNION ALL
          SELECT true, {total_columns} FROM ({totals}) totals) parts
    WINDOW whole AS ({partition})) shares WHERE NOT is_total)",
            {{"columns", select_list(parts->coordinates, values)},
             {"quotients", select_list(parts->coordinates, quotients)},
             {"parts", parts->query},
             {"total_columns", join(total_columns)},
             {"totals", totals->query},
             {"partition", totals->coordinates.empty() ? Sql() : "PARTITION BY " + column_list(totals->coordinates)}});
    return MeasureCells{query, parts->coordinates};
}

// The cells that have facts, with every measure empty.
MeasureCells empty_cells(const ResolvedQuery& resolved, std::size_t count) {
    MeasureCells cells = aggregate(resolved, {Measure{{}, Aggregator::count}}).value_or(MeasureCells());
    cells.query = "SELECT " + select_list(cells.coordinates, Vector<Sql>(count, "NULL::numeric")) + " FROM (" +
                  cells.query + ") a";
    return cells;
}

} // namespace

MeasureCells measure_cells(const ResolvedQuery& resolved, const Vector<Measure>& measures) {
    Strings coordinates;
    Vector<Sql> branches;
    for (const Group& group : groups_of(measures)) {
        const std::optional<std::size_t> share_of = group.measures.front().share_of;
        std::optional<MeasureCells> cells =
            share_of ? shares(resolved, group.measures, *share_of) : aggregate(resolved, group.measures);
        if (!cells) {
            continue;
        }
        if (group.places.size() == measures.size()) {
            return std::move(*cells);
        }
        coordinates = branches.empty() ? cells->coordinates : coordinates;
        Vector<Sql> values(measures.size(), "NULL::numeric");
        for (std::size_t i = 0; i < group.places.size(); ++i) {
            values[group.places[i]] = column_of("a", measure_column(i));
        }
        branches.push_back("SELECT " + select_list(coordinates, values) + " FROM (" + cells->query + ") a");
    }
    if (branches.empty()) {
        return empty_cells(resolved, measures.size());
    }
    Vector<Sql> values;
    for (std::size_t i = 0; i < measures.size(); ++i) {
        values.push_back("max(" + column_of("a", measure_column(i)) + ")");
    }
    return {"SELECT " + select_list(coordinates, values) + " FROM (\n    " + join(branches, "\n    UNION ALL\n    ") +
                ") a" + grouped_by(coordinates),
            coordinates};
}

} // namespace cdc::cube
