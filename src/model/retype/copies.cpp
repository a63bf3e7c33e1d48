#include "model/retype/copies.hpp"

#include "core/names.hpp"
#include "model/dimension/tree_columns.hpp"

namespace cdc::model {
namespace {

void add_tree_copies(const Definition& definition, const String& bare, bool is_member, Vector<Copy>& copies) {
    const Input& input = definition.inputs.front();
    const Mapping* label = input.find_value(tree_value::label);
    if (label == nullptr) {
        return;
    }
    for (const StarHierarchy& tree : trees_of(definition)) {
        for (const String& level : label->expression == bare ? tree.levels : Strings()) {
            copies.push_back({level, Copy::Kind::foreign});
        }
        if (is_member) {
            copies.push_back({tree.tree->path, Copy::Kind::path});
        }
    }
}

} // namespace

Vector<Copy> copies_in(const Definition& definition, const Reading& reading, const String& column) {
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    const Input& input = definition.inputs.front();
    const bool is_source = reading.alias.empty();
    const String bare = is_source ? quote_identifier(column.c_str())
                                  : quote_qualified_identifier(reading.alias.c_str(), column.c_str());
    Vector<Copy> copies;
    for (std::size_t i = 0; is_source && i < input.key.size(); ++i) {
        if (input.key[i] == column && input.find_value(definition.key_names.at(i)) == nullptr) {
            copies.push_back({definition.key_names[i], Copy::Kind::joined});
        }
    }
    add_tree_copies(definition, bare, !copies.empty(), copies);
    for (const Mapping& value : input.values) {
        if (!value.is_attribute() || value.expression != bare) {
            continue;
        }
        const Settings& settings = definition.settings;
        const Copy::Kind versioned = is_source ? Copy::Kind::own : Copy::Kind::joined;
        copies.push_back({value.name, settings.is_versioned(value.name) ? versioned : Copy::Kind::foreign});
        if (contains(settings.type3, value.name) || contains(settings.type6, value.name)) {
            copies.push_back(
                {generated_name(contains(settings.type3, value.name) ? "previous_" : "current_", value.name, ""),
                 Copy::Kind::foreign});
        }
    }
    return copies;
}

} // namespace cdc::model
