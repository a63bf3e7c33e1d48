#include "model/dimension/label.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"

namespace cdc::model {

LabelChoice::LabelChoice(const Declaration& declaration, const Definition& definition, Resolver& resolver) {
    const catalog::Options& arguments = declaration.request.arguments;
    if (!arguments.has("label")) {
        return;
    }
    const String written = arguments.text("label");
    Input& input = resolver.input();
    const auto find = [&](FunctionRef<bool(const Mapping&)> is_label) {
        const auto found = std::find_if(input.values.begin(), input.values.end(), is_label);
        return found == input.values.end() ? std::nullopt : std::optional<std::size_t>(found - input.values.begin());
    };
    value_ = find(
        [&](const Mapping& value) { return written == quote_identifier(value.name.c_str()) || written == value.name; });
    if (value_) {
        return;
    }
    const String expression = resolver.deparsed(written);
    if (const pg::Expression label = resolver.expression(written);
        !label.name.empty() &&
        !(label.position() && expression.view().ends_with(quote_identifier(label.name.c_str())))) {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("label \"{}\" cannot give its column a name", written),
                 {.hint = "List 'expression AS name' in attributes, and pass that name as the label."});
    }
    for (std::size_t i = 0; i < input.key.size(); ++i) {
        if (expression == quote_identifier(input.key[i].c_str())) {
            key_part_ = i;
            return;
        }
    }
    const String name = generated_name("", definition.stem, "_label");
    value_ = find([&](const Mapping& value) { return value.expression == expression; });
    if (!value_) {
        value_ = input.values.size();
        input.values.push_back({name, expression});
        is_added_ = true;
    } else if (const Definition* repeated = declaration.repeated(); repeated != nullptr) {
        // Default attributes are taken from the earlier definition, the added label among them.
        is_added_ = input.values[*value_].name == name && contains(repeated->settings.type1, name);
    }
}

void LabelChoice::define(Definition& definition) const {
    Settings& settings = definition.settings;
    settings.label = key_part_ ? definition.key_names[*key_part_]
                     : value_  ? definition.inputs.front().values[*value_].name
                               : String();
    if (is_added_ && settings.is_versioned(settings.label) && !contains(settings.type6, settings.label)) {
        settings.type1.push_back(settings.label);
    }
}

} // namespace cdc::model
