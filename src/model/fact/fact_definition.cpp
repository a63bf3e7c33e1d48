#include "model/fact/fact_definition.hpp"

#include "model/fact/timed_definition.hpp"
#include "model/dimension/description.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/kind/kinds.hpp"
#include "model/declare/resolver.hpp"
#include "pg/error.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace cdc::model {
namespace {

// A date, a timestamp or yyyymmdd, as a date.
String as_day(Resolver& resolver, const Request& request, const String& written) {
    const Oid type = resolver.expression(written).type().base().type;
    const Strings days = days_of(resolver.deparsed(written), type, request.time_zone());
    if (days.empty()) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 text("\"{}\" is of type {}, not a date, a timestamp or yyyymmdd", written, format_type_be(type)));
    }
    return days.front();
}

void add_dimension(const Declaration& declaration, const String& written, Resolver& resolver, Definition& definition) {
    const ReferenceClause clause = read_reference(written);
    const catalog::Object dimension = named_model(clause.model, dimension_kinds(), declaration.owner);
    const Definition referenced = Definition::of(dimension);
    require_columns(clause, dimension, referenced.key_names);
    for (std::size_t i = 0; i < clause.columns.size(); ++i) {
        const String name = reference_value(definition.references.size(), i);
        resolver.add_value(name, dimension.kind == date_dimension_kind.name
                                     ? as_day(resolver, declaration.request, clause.columns[i])
                                     : clause.columns[i]);
    }
    add_reference(definition, dimension, role_of(clause, referenced));
}

void add_measures(const Request& request, Resolver& resolver, Definition& definition) {
    for (const String& written : request.arguments.list("measures")) {
        if (const Oid type = resolver.expression(written).type().base().type;
            TypeCategory(type) != TYPCATEGORY_NUMERIC) {
            pg::fail(ERRCODE_DATATYPE_MISMATCH,
                     text("measure \"{}\" is of type {}, not a number", written, format_type_be(type)),
                     {.hint = "List it in attributes instead."});
        }
        resolver.add_attribute(written);
    }
    definition.settings.measures = resolver.input().attribute_names();
}

// A row that matches delete_when is one that the filter rejects.
void add_delete_when(const Request& request, Resolver& resolver) {
    if (!request.arguments.has("delete_when")) {
        return;
    }
    Input& input = resolver.input();
    resolver.add_condition({}, request.arguments.text("delete_when"));
    const String is_live = text("({}) IS NOT TRUE", input.values.back().expression);
    input.values.pop_back();
    const String filter = std::exchange(input.filter, {});
    resolver.add_filter(filter.empty() ? is_live : text("({}) AND {}", filter, is_live));
}

} // namespace

const char* role_of_rows(const Definition& definition) {
    return definition.settings.is_aggregated ? "detail" : "table";
}

String reference_value(std::size_t reference, std::size_t part) {
    return text("hdr__reference_{}_{}", reference + 1, part + 1);
}

void define_fact(const Declaration& declaration, Definition& definition) {
    const Request& request = declaration.request;
    const Strings dimensions = request.arguments.list("dimensions");
    const Strings attributes = request.arguments.list("attributes");
    if (dimensions.empty() || dimensions.size() > INDEX_MAX_KEYS) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("dimensions must list 1 to {} references", INDEX_MAX_KEYS));
    }
    definition.settings.time_zone = request.time_zone();
    definition.settings.is_aggregated = request.required_flag("aggregate");
    definition.settings.has_foreign_keys = request.required_flag("foreign_keys");
    if (definition.settings.is_aggregated && !attributes.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "an aggregated fact cannot have attributes",
                 {.detail = "It has one row for each combination of its dimensions' keys."});
    }
    TimedDefinition timed(declaration, definition);
    Resolver resolver(declaration, timed.names());
    definition.key_names =
        resolver.add_key(resolver.source().key.empty() ? resolver.source().row_key : resolver.source().key);
    add_measures(request, resolver, definition);
    resolver.add_attributes(attributes);
    for (const String& written : dimensions) {
        add_dimension(declaration, written, resolver, definition);
    }
    if (request.arguments.has("event_time")) {
        resolver.add_time(event_time_value, request.arguments.text("event_time"));
    } else if (!resolver.source().keeps_history) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("a fact on {} needs an event_time", resolver.source().object.display()),
                 {.detail = "A satellite that is not historized doesn't know when a row first came."});
    }
    add_delete_when(request, resolver);
    timed.add_values(resolver);
    definition.inputs.push_back(resolver.input());
    timed.finish();
    define_kept_rows(declaration, definition);
    if (keeps_deleted_rows(definition) && !resolver.source().keeps_history) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("a fact on {} cannot keep deleted rows", resolver.source().object.display()),
                 {.detail = "A satellite that is not historized doesn't know when a row went."});
    }
}

} // namespace cdc::model
