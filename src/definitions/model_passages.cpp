// The calls for models and transforms.
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "definitions/model_arguments.hpp"
#include "definitions/passages.hpp"
#include "definitions/wording.hpp"
#include "model/declare/declare.hpp"
#include "model/dimension/description.hpp"
#include "pg/tokens.hpp"
#include "transform/query/present_names.hpp"

namespace cdc::definitions {
namespace {

// A model keeps its name when its table is renamed. The statements find no table when they are run again.
String renaming_of(const catalog::Object& model) {
    const QualifiedName made = model::table_name(model.name);
    const QualifiedName now = pg::find_name(catalog::find_relation(model.id, catalog::role::table)).value_or(made);
    String statements;
    if (now.name != made.name) {
        statements += text("ALTER TABLE IF EXISTS {} RENAME TO {};\n", model.name, quote_identifier(now.name.c_str()));
    }
    if (now.schema != made.schema) {
        const char* schema = quote_identifier(now.schema.c_str());
        statements += text("CREATE SCHEMA IF NOT EXISTS {};\nALTER TABLE IF EXISTS {} SET SCHEMA {};\n", schema,
                           pg::display_name(QualifiedName{made.schema, now.name}), schema);
    }
    return statements;
}

// The other inputs come with the links and satellites that bring them.
String source_calls(Script& script, const catalog::Object& model, const model::Definition& definition) {
    String calls;
    for (std::size_t i = 1; i < definition.inputs.size(); ++i) {
        const model::Input& input = definition.inputs[i];
        if (!input.via.empty() || !catalog::find_object(input.source())) {
            continue;
        }
        const Function& add = script.function("cdc_add_source");
        catalog::Options arguments = input.call ? options_from(input.call->arguments) : add.defaults();
        arguments.set("name", model.name);
        set_source_arguments(arguments, model, definition, input);
        if (input.label == arguments.text("source") && input.label.view().find('"') == StringView::npos) {
            arguments.set("record_source", std::optional<String>());
        }
        calls += add.call(arguments);
    }
    return calls;
}

// A hierarchy counts no more once a new definition has dropped one of its levels.
String level_calls(Script& script, const catalog::Object& model, const model::Definition& definition) {
    String calls;
    for (const model::AddedHierarchy& added : definition.state.hierarchies) {
        if (std::ranges::any_of(model::describe_dimension(model).hierarchies,
                                [&](const model::StarHierarchy& each) { return each.name == added.name; })) {
            catalog::Options arguments = options_from({{"dimension", model.name}, {"hierarchy", added.name}});
            arguments.set("levels", identifiers(added.levels));
            calls += script.function("cdc_add_levels").call(arguments);
        }
    }
    return calls;
}

// Whether a query has a constant such as '1/2/2024', which DateStyle decides on.
bool has_ambiguous_date(const String& query) {
    return std::ranges::any_of(pg::scan_tokens(query), [](StringView token) {
        const std::size_t end = token.find_first_not_of("0123456789", 1);
        return token.starts_with('\'') && (end == 2 || end == 3) && contains(StringView("/.-"), token[end]);
    });
}

String store_calls(Script& script, const catalog::Object& transform, const catalog::Object& store) {
    const catalog::Options usual = script.function("cdc_enable_table").defaults();
    String calls;
    for (const char* option : {"retention", "history_retention", "role_name"}) {
        if (store.options.text(option) != usual.text(option)) {
            calls += alter_call(script, transform.name, option, store.options);
        }
    }
    return calls + history_index_calls(script, store, transform.name);
}

} // namespace

String creation_of(Script& script, const catalog::Object& model, catalog::Options arguments) {
    arguments.set("name", model.name);
    arguments.set("allow_publication", is_published());
    return script.creating(model.kind).call(arguments) + renaming_of(model);
}

Passage model_passage(Script& script, const catalog::Object& model) {
    const model::Definition definition = model::Definition::of(model);
    return {creation_of(script, model, model_arguments(script.creating(model.kind), model, definition)) +
                source_calls(script, model, definition) + level_calls(script, model, definition),
            catalog::owner_of(model)};
}

Passage transform_passage(Script& script, const catalog::Object& transform) {
    const transform::Definition definition = transform::Definition::of(transform);
    catalog::Options arguments = options_from(definition.call.value_or(model::UserCall()).arguments);
    arguments.set("query", definition.written);
    if (const std::optional<String> present = transform::query_with_present_names(definition)) {
        arguments.set("query", *present);
        arguments.set("key_columns", identifiers(definition.key));
    }
    Passage passage{creation_of(script, transform, arguments), catalog::owner_of(transform), definition.locale};
    passage.settings.emplace("search_path", definition.search_path);
    if (has_ambiguous_date(arguments.text("query"))) {
        passage.settings.emplace("DateStyle", definition.date_style);
    }
    if (const std::optional<catalog::Object> store = catalog::find_object(catalog::store_of(transform.id))) {
        passage.statements += store_calls(script, transform, *store);
    }
    return passage;
}

} // namespace cdc::definitions
