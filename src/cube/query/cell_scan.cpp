#include "cube/query/cell_scan.hpp"

#include "cube/maintain/signs.hpp"
#include "cube/query/access.hpp"

namespace cdc::cube {
namespace {

// An aggregate without a dimension has that dimension's signs as of the cube's last apply.
bool has_new_signs(const Cube& cube, const Dimension& dimension) {
    const pg::RunAs owner(catalog::owner_of(cube.object));
    const model::Unread unread(cube.object.id, dimension.id);
    return unread.any() || unread.must_start_over() || signs_table(cube, dimension) == InvalidOid;
}

Cuboid cuboid_for(const ResolvedQuery& resolved, Combination needed) {
    const Cube& cube = resolved.cube;
    require_filled(cube);
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        const Dimension& dimension = cube.dimensions[i];
        if (!resolved.uses[i].is_left_out() || (dimension.is_signed() && has_new_signs(cube, dimension))) {
            needed |= only(i);
        }
    }
    return smallest_covering(readable_cuboids(cube), needed);
}

} // namespace

CellScan::CellScan(const ResolvedQuery& resolved, Combination also, Combination moved) : cube_(resolved.cube) {
    const Cuboid cuboid = cuboid_for(resolved, also);
    from_ = Sql(pg::name_of(cuboid.table)) + " a";
    bool has_left_out_signs = false;
    for (std::size_t i = 0; i < resolved.uses.size(); ++i) {
        const bool is_signed = cube_.dimensions[i].is_signed();
        if (!covers(cuboid.dimensions, only(i))) {
            has_left_out_signs |= is_signed;
        } else if (!covers(moved, only(i)) && (is_signed || !resolved.uses[i].is_left_out())) {
            join_mapping(i, map_dimension(resolved, i));
        }
    }
    if (has_left_out_signs) {
        weights_.push_back(column_of("a", resolved.as_is ? cube_.housekeeping.sign_now : cube_.housekeeping.sign));
        condition_ = "\n    WHERE " + weights_.back() + " <> 0";
    }
}

void CellScan::join_mapping(std::size_t dimension, const Mapping& mapping) {
    const Sql alias =
        sql(covers(joined_, only(dimension)) ? "moved{number}" : "d{number}", {{"number", dimension + 1}});
    joined_ |= only(dimension);
    from_ += sql("\n    JOIN {lateral}(\n        {query}) {alias} ON {alias}.key = {key}",
                 {{"lateral", cube_.dimensions[dimension].is_attribute ? Sql("LATERAL ") : Sql()},
                  {"query", mapping.query},
                  {"alias", alias},
                  {"key", column_of("a", cube_.dimensions[dimension].fact_column)}});
    for (const String& coordinate : mapping.coordinates) {
        coordinates_.push_back(coordinate);
        groups_.push_back(column_of(alias, coordinate));
        columns_.push_back(groups_.back());
    }
    if (mapping.is_weighted) {
        weights_.push_back(alias + ".weight");
    }
}

void CellScan::group_by(const String& name, const Sql& value) {
    coordinates_.push_back(name);
    groups_.push_back(value);
    columns_.push_back(value + " AS " + Identifier{name});
}

Sql CellScan::query(const Vector<Sql>& aggregates) const {
    Vector<Sql> columns = columns_;
    columns.insert(columns.end(), aggregates.begin(), aggregates.end());
    return sql("SELECT {columns}\n    FROM {from}{condition}{groups}",
               {{"columns", join(columns)},
                {"from", from_},
                {"condition", condition_},
                {"groups", groups_.empty() ? Sql() : "\n    GROUP BY " + join(groups_)}});
}

} // namespace cdc::cube
