#include "cube/definition/axis.hpp"

#include "pg/error.hpp"

namespace cdc::cube {
namespace {

Axis column_axis(const Dimension& dimension, Axis axis) {
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        if (const auto level = std::find(hierarchy.levels.begin(), hierarchy.levels.end(), axis.column);
            hierarchy.tree && level != hierarchy.levels.end()) {
            axis.hierarchy = &hierarchy;
            axis.level = level - hierarchy.levels.begin() + 1;
        }
    }
    return axis;
}

} // namespace

Axis resolve_axis(const Cube& cube, const String& written) {
    const std::optional<Qualified> name = contains(cube.roles(), written) ? std::nullopt : cube.split(written);
    if (!name) {
        const std::size_t index = cube.dimension_called(written);
        if (const Dimension& whole = cube.dimensions[index]; whole.is_attribute) {
            return {written, index, Axis::Kind::column, nullptr, false, whole.business_key.front()};
        }
        return {written, index, Axis::Kind::members, cube.dimensions[index].main_tree(), true};
    }
    const Dimension& dimension = cube.dimensions[name->dimension];
    if (const Hierarchy* hierarchy = dimension.find_hierarchy(name->rest)) {
        return {written, name->dimension, hierarchy->tree ? Axis::Kind::members : Axis::Kind::levels, hierarchy};
    }
    Strings choices = dimension.axis_columns();
    if (const std::optional<std::size_t> column = find_name(choices, name->rest)) {
        return column_axis(dimension, {written, name->dimension, Axis::Kind::column, nullptr, false, choices[*column]});
    }
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        choices.push_back(hierarchy.name);
    }
    pg::fail(ERRCODE_UNDEFINED_COLUMN,
             text("dimension \"{}\" of {} has no hierarchy, level or attribute \"{}\"", dimension.role,
                  cube.object.display(), name->rest),
             {.hint = text("It has {}.", join(choices))});
}

bool is_same_column(const Axis& a, const Axis& b) {
    return a.kind == Axis::Kind::column && b.kind == a.kind && a.dimension == b.dimension && a.column == b.column;
}

} // namespace cdc::cube
