#include "model/dimension/description.hpp"

#include "core/names.hpp"
#include "model/declare/declare.hpp"
#include "model/dimension/calendar.hpp"
#include "model/dimension/tree_columns.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

void describe_calendar(const Definition& definition, StarDimension& described) {
    described.is_date = true;
    for (const String& name : calendar_columns()) {
        if (name != "date") {
            described.attributes.push_back(definition.housekeeping_name(name));
        }
    }
    // The table's owner may have added columns.
    for (const pg::Column& column : pg::columns_of(described.table)) {
        if (column.name != described.key && !contains(described.business_key, column.name) &&
            !contains(described.attributes, column.name)) {
            described.attributes.push_back(column.name);
        }
    }
    described.hierarchies.push_back({"calendar", {}, std::nullopt});
    for (const char* level : {"year", "quarter", "month", "date"}) {
        described.hierarchies.back().levels.push_back(definition.housekeeping_name(level));
    }
}

void describe_versions(const Definition& definition, StarDimension& described) {
    described.start_date = definition.housekeeping_name("start_date");
    described.label = definition.settings.label;
    described.attributes = definition.inputs.front().attribute_names();
    for (const auto& [names, prefix] :
         {std::pair{&definition.settings.type3, "previous_"}, {&definition.settings.type6, "current_"}}) {
        for (const String& name : *names) {
            described.attributes.push_back(generated_name(prefix, name, ""));
        }
    }
}

Strings possible_levels(const StarDimension& dimension) {
    Strings names = dimension.business_key;
    names.insert(names.end(), dimension.attributes.begin(), dimension.attributes.end());
    return names;
}

} // namespace

Strings dimension_kinds() {
    return {dimension_kind.name, hierarchy_kind.name, date_dimension_kind.name};
}

bool has_business_time(const catalog::Object& model) {
    return model.kind == dimension_kind.name &&
           Definition::of(model).inputs.front().find_value(own_time_value) != nullptr;
}

// An added hierarchy is left out if a new definition has dropped one of its levels.
StarDimension describe_dimension(const catalog::Object& dimension) {
    const Definition definition = Definition::of(dimension);
    StarDimension described;
    described.id = dimension.id;
    described.table = table_of(dimension);
    described.key = definition.key_column();
    described.business_key = definition.key_names;
    dimension.kind == date_dimension_kind.name ? describe_calendar(definition, described)
                                               : describe_versions(definition, described);
    if (dimension.kind == hierarchy_kind.name) {
        described.hierarchies = trees_of(definition);
    }
    for (const AddedHierarchy& added : definition.state.hierarchies) {
        if (includes(possible_levels(described), added.levels)) {
            described.hierarchies.push_back({added.name, added.levels, std::nullopt});
        }
    }
    return described;
}

void add_levels(const catalog::Object& dimension, const String& hierarchy, const Strings& levels) {
    catalog::require_owner(dimension);
    const StarDimension described = describe_dimension(dimension);
    const Strings known = possible_levels(described);
    if (hierarchy.empty() || levels.empty() || Set<String>(levels.begin(), levels.end()).size() != levels.size()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a hierarchy needs a name, and levels that differ from each other");
    }
    for (const String& level : levels) {
        if (!contains(known, level)) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no attribute \"{}\"", dimension.display(), level),
                     {.hint = text("A level can be {}.", join(known))});
        }
    }
    amend(dimension, [&](Definition& definition) {
        Vector<AddedHierarchy>& added = definition.state.hierarchies;
        const auto has_name = [&](const auto& other) { return other.name == hierarchy; };
        if (const auto earlier = std::find_if(added.begin(), added.end(), has_name); earlier != added.end()) {
            earlier->levels = levels;
            return false;
        }
        if (std::any_of(described.hierarchies.begin(), described.hierarchies.end(), has_name)) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT,
                     text("{} has a hierarchy \"{}\" of its own", dimension.display(), hierarchy));
        }
        added.push_back({hierarchy, levels});
        return false;
    });
}

} // namespace cdc::model
