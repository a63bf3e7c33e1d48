#include "definitions/wording.hpp"

#include "definitions/model_arguments.hpp"
#include "model/declare/declare.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"

namespace cdc::definitions {
namespace {

std::optional<String> argument(const catalog::Options& arguments, StringView name) {
    return arguments.has(name) ? std::optional(arguments.text(name)) : std::nullopt;
}

// Whether a call would leave the model as it is, in two sessions that read names, dates and times differently.
bool declares(const catalog::Object& model, const catalog::Options& arguments) {
    bool is_same = false;
    const ErrorData* error = pg::try_out([&] {
        const pg::RunAs owner(catalog::owner_of(model));
        pg::pin_syntax(owner.settings());
        model::Request request{model.kind, model.name, InvalidOid, arguments};
        request.arguments.set("replace", true);
        if (arguments.has("source")) {
            request.source = DatumGetObjectId(pg::from_text(REGCLASSOID, arguments.text("source")));
        }
        is_same = model::is_declared_by(model, request);
        owner.settings().set("search_path", "public, pg_temp");
        owner.settings().set("DateStyle", "ISO, DMY");
        owner.settings().set("TimeZone", "UTC-3");
        is_same = is_same && model::is_declared_by(model, request);
    });
    return error == nullptr && is_same;
}

// Gives the clauses of a list the present, qualified names of the tables or models that they start with.
template <class Clause>
void qualify(catalog::Options& arguments, const char* list, std::optional<Clause> (*parse)(StringView),
             String Clause::*subject, const Strings& names) {
    Strings clauses = arguments.list(list);
    for (std::size_t i = 0; i < clauses.size() && i < names.size(); ++i) {
        if (const std::optional<Clause> clause = parse(clauses[i])) {
            const String& written = (*clause).*subject;
            clauses[i] = names[i] + String(clauses[i].view().substr(clauses[i].view().find(written) + written.size()));
        }
    }
    if (!clauses.empty()) {
        arguments.set(list, clauses);
    }
}

// The user's call, or for a model of version 0.1.0 the defaults. It has `exact`'s words where the user's would depend
// on a search_path, or on which other models have been declared before.
catalog::Options preferred_words(catalog::Options words, const catalog::Options& exact, const catalog::Object& model,
                                 const model::Definition& definition) {
    Strings models;
    for (const model::Reference& reference : definition.references) {
        models.push_back(reference.model);
    }
    for (const char* list : {"dimensions", "hubs", "path"}) {
        qualify(words, list, parse_reference, &ReferenceClause::model, models);
    }
    Strings tables;
    for (std::size_t i = 1; !definition.inputs.empty() && i < definition.inputs.front().tables.size(); ++i) {
        tables.push_back(table_read_by(definition.inputs.front().tables[i]));
    }
    qualify(words, "lookups", parse_lookup, &LookupClause::table, tables);
    for (const char* name : {"source", "column_names", "satellites"}) {
        words.set(name, argument(exact, name));
    }
    if (model.kind != model::hierarchy_kind.name) {
        words.set("parent", argument(exact, "parent"));
    }
    return words;
}

} // namespace

catalog::Options model_arguments(const Function& create, const catalog::Object& model,
                                 const model::Definition& definition) {
    // cdc_generate_vault stores no defaults. The one argument for which NULL is no default is open_end, set below.
    catalog::Options written = create.defaults();
    for (const auto& [name, value] : definition.call.value_or(model::UserCall()).arguments) {
        written.set(name, value);
    }
    catalog::Options arguments = written;
    set_model_arguments(arguments, model, definition);
    catalog::Options preferred = preferred_words(written, arguments, model, definition);
    if (declares(model, preferred)) {
        return preferred;
    }
    Set<String> names;
    for (const catalog::Options* side : {&arguments, &preferred}) {
        for (const auto& entry : side->all()) {
            names.insert(entry.first);
        }
    }
    const auto try_words_of = [&](const Strings& group) {
        catalog::Options tried = arguments;
        for (const String& name : group) {
            tried.set(name, argument(preferred, name));
        }
        if (tried.all() != arguments.all() && declares(model, tried)) {
            arguments = tried;
        }
    };
    try_words_of({"filter", "delete_when"}); // a fact keeps them as one condition
    for (const String& name : names) {
        try_words_of({name});
    }
    return arguments;
}

} // namespace cdc::definitions
