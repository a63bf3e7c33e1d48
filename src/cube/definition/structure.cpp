#include "cube/definition/structure.hpp"

#include "catalog/relations.hpp"
#include "cube/definition/definition.hpp"
#include "model/dimension/description.hpp"
#include "model/kind/kinds.hpp"

namespace cdc::cube {
namespace {

void add_rows(const Dimension& dimension, const String& role, Vector<StructureRow>& rows) {
    Strings levels;
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        for (std::size_t i = 0; i < hierarchy.levels.size(); ++i) {
            rows.push_back({role, hierarchy.name, static_cast<int32>(i + 1), hierarchy.levels[i]});
            levels.push_back(hierarchy.levels[i]);
        }
    }
    for (const String& column : dimension.axis_columns()) {
        if (!contains(levels, column)) {
            rows.push_back({role, std::nullopt, std::nullopt, column});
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
    for (const catalog::Object& object : models) {
        if (contains(model::dimension_kinds(), object.kind) &&
            pg_class_aclcheck(catalog::find_relation(object.id, catalog::role::table), GetUserId(), ACL_SELECT) ==
                ACLCHECK_OK) {
            const Dimension dimension(model::describe_dimension(object));
            for (const String& role :
                 roles.try_emplace(object.name, Set<String>{model::Definition::of(object).stem}).first->second) {
                add_rows(dimension, role, rows);
            }
        }
    }
    return rows;
}

} // namespace cdc::cube
