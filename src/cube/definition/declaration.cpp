#include "cube/definition/declaration.hpp"

#include "model/base/flat_definition.hpp"

namespace cdc::cube {
namespace {

constexpr std::array<std::pair<const char*, std::optional<Strings> Declaration::*>, 6> list_arguments{
    {{"dimensions", &Declaration::dimensions},
     {"hierarchies", &Declaration::hierarchies},
     {"main_hierarchies", &Declaration::main_hierarchies},
     {"measures", &Declaration::measures},
     {"optimize", &Declaration::optimize},
     {"attributes", &Declaration::attributes}}};

} // namespace

Declaration Declaration::of(const catalog::Object& cube) {
    return model::is_stored_flat(cube) ? from_arguments(catalog::Options::from_jsonb(cube.definition.value().datum))
                                       : pg::from_json<Declaration>(cube.definition.root());
}

pg::Json Declaration::to_json() const {
    return pg::to_json(*this);
}

Declaration Declaration::from_arguments(const catalog::Options& arguments) {
    Declaration declaration;
    declaration.fact = arguments.text("fact");
    for (const auto& [name, list] : list_arguments) {
        if (arguments.has(name)) {
            declaration.*list = arguments.list(name);
        }
    }
    declaration.filter = arguments.text("filter");
    declaration.max_aggregates = pg_strtoint32(arguments.text("max_aggregates").c_str());
    declaration.column_names = model::column_names_from_flat(arguments);
    return declaration;
}

catalog::Options Declaration::to_arguments() const {
    catalog::Options arguments;
    arguments.set("fact", fact);
    for (const auto& [name, list] : list_arguments) {
        arguments.set(name, this->*list);
    }
    if (!filter.empty()) {
        arguments.set("filter", filter);
    }
    arguments.set("max_aggregates", max_aggregates);
    model::add_flat_column_names(arguments, column_names);
    return arguments;
}

void upgrade(const catalog::Object& cube) {
    catalog::Object latest = catalog::get_object(cube.id);
    latest.definition = Declaration::of(latest).to_json();
    catalog::update_object(latest);
}

} // namespace cdc::cube
