#include "cube/definition/structure.hpp"

#include "catalog/relations.hpp"
#include "cube/definition/definition.hpp"
#include "model/dimension/description.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"
#include "pg/rights.hpp"

namespace cdc::cube {
namespace {

void add_rows(const Dimension& dimension, const String& role, const std::optional<String>& cube,
              Vector<StructureRow>& rows) {
    Strings levels;
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        for (std::size_t i = 0; i < hierarchy.levels.size(); ++i) {
            rows.push_back({role, hierarchy.name, static_cast<int32>(i + 1), hierarchy.levels[i], cube});
            levels.push_back(hierarchy.levels[i]);
        }
    }
    for (const String& column : dimension.axis_columns()) {
        if (!contains(levels, column)) {
            rows.push_back({role, std::nullopt, std::nullopt, column, cube});
        }
    }
}

using DimensionRoles = Set<std::pair<ObjectId, String>>;

// A cube that its star no longer supports can't be queried, and has no rows.
void add_cube(const catalog::Object& object, DimensionRoles& listed, Vector<StructureRow>& rows) {
    Vector<Dimension> dimensions;
    pg::attempt([&] { dimensions = Cube(object).dimensions; });
    for (const Dimension& dimension : dimensions) {
        if (dimension.is_attribute || pg::may_select(dimension.table)) {
            add_rows(dimension, dimension.role, object.name, rows);
            listed.emplace(dimension.id, dimension.role);
        }
    }
}

} // namespace

Vector<StructureRow> structure() {
    const Vector<catalog::Object> models = catalog::all_models();
    Map<String, Set<String>> roles;
    for (const catalog::Object& fact : models) {
        if (fact.kind != model::fact_kind.name) {
            continue;
        }
        for (const model::Reference& reference : model::Definition::of(fact).references) {
            roles[reference.model].insert(reference.role);
        }
    }
    Vector<StructureRow> rows;
    DimensionRoles listed;
    for (const catalog::Object& object : models) {
        if (object.kind == catalog::kind::cube &&
            pg::may_select(catalog::find_relation(object.id, catalog::role::table))) {
            add_cube(object, listed, rows);
        }
    }
    for (const catalog::Object& object : models) {
        if (contains(model::dimension_kinds(), object.kind) &&
            pg::may_select(catalog::find_relation(object.id, catalog::role::table))) {
            const Dimension dimension(model::describe_dimension(object));
            for (const String& role :
                 roles.try_emplace(object.name, Set<String>{model::Definition::of(object).stem}).first->second) {
                if (!listed.contains({object.id, role})) {
                    add_rows(dimension, role, std::nullopt, rows);
                }
            }
        }
    }
    return rows;
}

} // namespace cdc::cube
