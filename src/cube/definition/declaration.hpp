// What a cube was declared with, as the catalog keeps it in jsonb. A list that was not given follows the star.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::cube {

struct Declaration {
    String fact;
    std::optional<Strings> dimensions, hierarchies, main_hierarchies, measures, optimize, attributes;
    String filter; // deparsed; empty if there is none
    int32 max_aggregates = 0;
    model::ColumnNames column_names;
    std::optional<model::UserCall> call; // unknown for a cube that 0.1.0 declared
    int32 format = model::definition_format;

    static void fields(auto& self, const auto& field) {
        field("format", self.format);
        field("fact", self.fact);
        field("dimensions", self.dimensions);
        field("hierarchies", self.hierarchies);
        field("main_hierarchies", self.main_hierarchies);
        field("measures", self.measures);
        field("optimize", self.optimize);
        field("attributes", self.attributes);
        field("filter", self.filter);
        field("max_aggregates", self.max_aggregates);
        field("column_names", self.column_names);
        field("call", self.call);
    }

    static Declaration of(const catalog::Object& cube);
    pg::Json to_json() const;

    // From and to the arguments of cdc_create_cube, in which form version 0.1.0 stored a declaration.
    static Declaration from_arguments(const catalog::Options& arguments);
    catalog::Options to_arguments() const;
};

// Stores a cube's declaration in this version's format. The caller holds the cube's lock.
void upgrade(const catalog::Object& cube);

} // namespace cdc::cube
