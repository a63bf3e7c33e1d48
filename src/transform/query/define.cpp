// Making a definition from what the user wrote: at the call, and again when a view or a type has changed.
#include "pg/error.hpp"
#include "pg/expression.hpp"
#include "pg/trust.hpp"
#include "transform/query/binding.hpp"
#include "transform/query/dependent_columns.hpp"
#include "transform/query/keys.hpp"
#include "transform/query/resolve.hpp"
#include "transform/query/stability.hpp"

namespace cdc::transform {
namespace {

// Returns whether a type differs from the one that was noted.
bool note_types(Definition& definition, const Vector<const Input*>& inputs) {
    bool differs = false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        for (std::size_t j = 0; j < definition.inputs[i].columns.size(); ++j) {
            const String type = inputs[i]->columns[j].type.declaration().text();
            differs |= !(std::exchange(definition.inputs[i].columns[j].type, type) == type);
        }
    }
    return differs;
}

// A locale may be missing where a dump is restored, so only a query that needs one keeps it.
Map<String, String> locale_for(const Definition& definition) {
    String terms = definition.text;
    for (const InputReading& input : definition.inputs) {
        for (const ColumnReading& column : input.columns) {
            terms += column.type;
        }
    }
    const auto has = [&](const char* term) { return terms.view().find(term) != StringView::npos; };
    Map<String, String> locale;
    if (has("to_char(") || has("to_number(") || has("to_date(") || has("to_timestamp(") || has("money")) {
        for (const char* name : {"lc_monetary", "lc_numeric", "lc_time"}) {
            locale.emplace(name, GetConfigOption(name, false, false));
        }
    }
    return locale;
}

struct Compiled {
    Strings columns;
    std::optional<Strings> default_key;
};

// Makes the text, with the lists of what it reads, by the present search_path.
Compiled compile(Definition& definition, Oid owner, bool is_call) {
    definition.inputs.clear();
    definition.views.clear();
    Query* query = bind_query(definition, owner, is_call);
    Compiled compiled;
    for (const pg::Column& column : result_columns(query)) {
        compiled.columns.push_back(column.name);
    }
    const Map<String, Oid> functions = check_functions(query, definition.every.has_value());
    const Vector<const Input*> inputs = inputs_of(definition, 0);
    if (const std::optional<Vector<int>> key = Keys(inputs).default_key(query)) {
        compiled.default_key.emplace();
        for (const int position : *key) {
            compiled.default_key->push_back(compiled.columns[position]);
        }
    }
    group_by_dependent_columns(query);
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    note_types(definition, inputs);
    definition.text = tree::deparse(query);
    for (const auto& function : is_call ? functions : Map<String, Oid>()) {
        definition.functions.push_back(function.first);
    }
    return compiled;
}

// Whether the names in two texts stand for the same inputs and columns. A redefined view may read other columns.
bool reads_the_same(const Definition& fresh, const Definition& earlier) {
    const bool may_differ = !earlier.changed_view.empty();
    const auto is_same_input = [&](const InputReading& input) {
        const auto known = std::ranges::find(earlier.inputs, input.source, &InputReading::source);
        return known != earlier.inputs.end() && (may_differ || known->columns.size() == input.columns.size()) &&
               std::ranges::all_of(input.columns, [&](const ColumnReading& column) {
                   const auto same = std::ranges::find(known->columns, column.name, &ColumnReading::name);
                   return same == known->columns.end() ? may_differ : same->ordinal == column.ordinal;
               });
    };
    return fresh.inputs.size() == earlier.inputs.size() && std::ranges::all_of(fresh.inputs, is_same_input);
}

// The names in what the user wrote may stand for other things by now. So the new text counts only if it has the same
// columns and inputs.
std::optional<Definition> compile_again(const catalog::Object& transform, const Definition& definition) {
    Definition fresh = definition;
    Strings columns;
    const ErrorData* error = pg::attempt([&] {
        const pg::LocalSettings settings;
        pg::pin_syntax(settings);
        settings.set("search_path", definition.search_path.c_str());
        settings.set("DateStyle", definition.date_style.c_str());
        const pg::TrustedCodeOnly trusted; // reading a literal may run a domain's checks
        columns = compile(fresh, GetUserId(), false).columns;
    });
    const bool fits = error == nullptr && !definition.has_old_labels && columns == definition.columns &&
                      reads_the_same(fresh, definition);
    if (!fits && !definition.changed_view.empty()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} cannot follow the new definition of view {}", transform.display(), definition.changed_view),
                 {.detail = error != nullptr ? text("The query now fails: {}.", error->message)
                                             : String("The query now has other columns, inputs or labels."),
                  .hint = "Declare the transform again, passing replace => true."});
    }
    return fits ? std::optional(fresh) : std::nullopt;
}

} // namespace

Definition define(const QueryRequest& request) {
    Definition definition;
    definition.written = request.query;
    definition.search_path = namespace_search_path;
    definition.date_style = GetConfigOption("DateStyle", false, false);
    definition.every = request.every;
    definition.time_zone = request.time_zone;
    definition.history = request.history;
    const Compiled compiled = compile(definition, request.owner != InvalidOid ? request.owner : GetUserId(), true);
    if (!request.key_columns && !compiled.default_key) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, "cannot tell which columns identify a row of the query",
                 {.hint = "Pass key_columns, or select the keys of the query's tables too."});
    }
    definition.columns = compiled.columns;
    definition.key = request.key_columns ? *request.key_columns : *compiled.default_key;
    definition.locale = locale_for(definition);
    const pg::LatestSnapshot snapshot;
    resolve(definition);
    return definition;
}

// Where the user's words no longer fit, the text stays, with the casts that it had.
void refresh_definition(catalog::Object& transform) {
    Definition definition = Definition::of(transform);
    if (definition.changed_view.empty()) {
        const pg::LocalSettings settings;
        pg::pin_syntax(settings);
        if (!note_types(definition, inputs_of(definition, transform.id))) {
            return;
        }
    }
    definition = compile_again(transform, definition).value_or(definition);
    definition.changed_view.clear();
    definition.save_in(transform);
}

} // namespace cdc::transform
