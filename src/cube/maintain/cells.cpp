#include "cube/maintain/cells.hpp"

#include "cube/definition/partials.hpp"

namespace cdc::cube {
namespace {

Sql assignment(const Cube& cube, const Partial& partial, const Sql& value) {
    return Sql(Identifier{partial.name(cube)}) + " = " + value;
}

Sql is_among(const Strings& keys, const Sql& alias, const Sql& relation) {
    return sql("({keys}) IN (SELECT {names} FROM {relation})",
               {{"keys", column_list(keys, alias)}, {"names", column_list(keys)}, {"relation", relation}});
}

} // namespace

Sql CellWriter::insertion(const Sql& rows) const {
    return sql("INSERT INTO {table} AS t ({columns}) {rows}",
               {{"table", pg::name_of(cuboid_.table)},
                {"columns", column_list(stored_columns(cube_, cuboid_.dimensions))},
                {"rows", rows}});
}

void CellWriter::fill(const Source& source) {
    written_ += static_cast<int64>(pg::execute(insertion(roll_up(cube_, source, cuboid_.dimensions))));
    pg::execute(sql("ANALYZE {table} ({keys})", {{"table", pg::name_of(cuboid_.table)},
                                                 {"keys", column_list(key_columns(cube_, cuboid_.dimensions))}}));
}

void CellWriter::add(const Source& source, pg::Parameters parameters) {
    const auto added = [&](const Partial& partial) {
        return assignment(cube_, partial, partial.plus(cube_, "t", "excluded"));
    };
    change(sql("{insert} ON CONFLICT ({keys}) DO UPDATE SET {values}",
               {{"insert", insertion(roll_up(cube_, source, cuboid_.dimensions))},
                {"keys", column_list(key_columns(cube_, cuboid_.dimensions))},
                {"values", join_each(partials_of(cube_), added)}}),
           parameters);
}

void CellWriter::subtract(const Source& source, pg::Parameters parameters) {
    const Vector<Partial> partials = partials_of(cube_);
    Vector<Sql> losses{"false"};
    Vector<Sql> values;
    for (const Partial& partial : std::span(partials.data(), partials.size()).subspan(1)) {
        values.push_back(assignment(cube_, partial, partial.minus(cube_, "t", "x")));
        if (const Sql loss = partial.is_lost(cube_, "t", "x"); !loss.empty()) {
            losses.push_back(loss);
        }
    }
    values.push_back(
        assignment(cube_, partials.front(),
                   sql("CASE WHEN {left} = 0 OR ({lost}) IS NOT TRUE THEN {left} END",
                       {{"left", partials.front().minus(cube_, "t", "x")}, {"lost", join(losses, " OR ")}})));
    const Strings keys = key_columns(cube_, cuboid_.dimensions);
    change(sql("UPDATE {table} t SET {values} FROM ({rows}) x WHERE ({old_keys}) = ({new_keys})",
               {{"table", pg::name_of(cuboid_.table)},
                {"values", join(values)},
                {"rows", roll_up(cube_, source, cuboid_.dimensions)},
                {"old_keys", column_list(keys, "t")},
                {"new_keys", column_list(keys, "x")}}),
           parameters);
}

void CellWriter::change(const Sql& statement, pg::Parameters parameters) {
    const Sql counted = sql(R"(
        WITH written AS ({statement} RETURNING t.ctid AS position, t.{facts} AS facts)
        SELECT count(*), array_agg(position) FILTER (WHERE facts = 0), array_agg(position) FILTER (WHERE facts IS NULL)
        FROM written)",
                            {{"statement", statement}, {"facts", Identifier{cube_.housekeeping.facts}}});
    const pg::Row result = pg::query(counted, parameters).front();
    written_ += result.get<int64>(0);
    if (!result.is_null(1)) {
        pg::execute(sql("DELETE FROM {table} WHERE ctid = ANY ($1)", {{"table", pg::name_of(cuboid_.table)}}),
                    {{TIDARRAYOID, result.datum(1)}});
    }
    if (!result.is_null(2)) {
        unsettled_.push_back(result.datum(2));
    }
}

void CellWriter::settle(const Source& source) {
    if (unsettled_.empty()) {
        return;
    }
    const Strings keys = key_columns(cube_, cuboid_.dimensions);
    Source narrowed = source;
    if (cuboid_.dimensions != 0) {
        narrowed.condition = is_among(dimension_columns(cube_, cuboid_.dimensions), "r", "unsettled");
    }
    const Sql statement = sql(R"(
        WITH unsettled AS (DELETE FROM {table} WHERE ctid = ANY ($1) AND {facts} IS NULL RETURNING {keys})
        {insert})",
                              {{"table", pg::name_of(cuboid_.table)},
                               {"facts", Identifier{cube_.housekeeping.facts}},
                               {"keys", column_list(keys)},
                               {"insert", insertion("SELECT * FROM (" + roll_up(cube_, narrowed, cuboid_.dimensions) +
                                                    ") x WHERE " + is_among(keys, "x", "unsettled"))}});
    for (const Datum positions : unsettled_) {
        pg::execute(statement, {{TIDARRAYOID, positions}});
    }
    unsettled_.clear();
}

} // namespace cdc::cube
