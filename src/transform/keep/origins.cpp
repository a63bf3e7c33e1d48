#include "transform/keep/origins.hpp"

#include "transform/query/lineage.hpp"
#include "catalog/dependencies.hpp"

namespace cdc::transform {

Origins origins_of(const Definition& definition) {
    const Lineage lineage = lineage_of(definition);
    Origins origins;
    for (const ColumnLineage& column : lineage.columns) {
        Set<InputColumn> used = column.reads;
        used.insert(column.copy_of.begin(), column.copy_of.end());
        for (const InputColumn& each : used) {
            const InputReading& input = definition.inputs[each.first];
            origins.columns.push_back({column.name, input.source, input.columns[each.second].ordinal,
                                       column.reads.contains(each), column.copy_of.contains(each),
                                       lineage.single_row_inputs.contains(each.first)});
        }
    }
    return origins;
}

void note_origins(ObjectId transform, Definition& definition, const catalog::Instance& store, TimestampTz first) {
    State& state = definition.state;
    const pg::Json before = pg::to_json(state);
    state.kept_until = store.start_lsn < first ? std::optional(first) : std::nullopt;
    const Origins present = origins_of(definition);
    const auto is_gone = [&](const Origins& each) {
        return !state.kept_until || pg::to_json(each) == pg::to_json(present);
    };
    state.origins.erase(std::remove_if(state.origins.begin(), state.origins.end(), is_gone), state.origins.end());
    state.origins.push_back(present);
    if (!(pg::to_json(state) == before)) {
        catalog::Object latest = catalog::get_object(transform);
        Definition saved = Definition::of(latest);
        saved.state.origins = state.origins;
        saved.state.kept_until = state.kept_until;
        saved.save_in(latest);
    }
}

Set<ObjectId> instances_behind(const catalog::Object& object) {
    check_stack_depth();
    Set<ObjectId> instances = catalog::tables_behind(object);
    for (const ObjectId id : Set<ObjectId>(instances)) {
        if (const ObjectId upstream = catalog::transform_of(id)) {
            instances.merge(instances_behind(catalog::get_object(upstream)));
        }
    }
    return instances;
}

} // namespace cdc::transform
