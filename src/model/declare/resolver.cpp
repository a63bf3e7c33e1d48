#include "model/declare/resolver.hpp"

#include "catalog/relations.hpp"
#include "core/ascii.hpp"
#include "model/input/lookup.hpp"
#include "pg/error.hpp"
#include "store/lifecycle/enable.hpp"
#include "catalog/lookup.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace cdc::model {
namespace {

constexpr std::size_t max_lookups = 64;

String quoted_name(const String& name) {
    return Sql(Identifier{name}).text();
}

// The object behind a source: a model, a transform's store, or a captured table, which is enabled if need be.
catalog::Object source_object(Oid relation) {
    if (const ObjectId id = catalog::find_user(relation, catalog::role::table); id != 0) {
        if (catalog::Object model = catalog::get_object(id); model.is_model()) {
            return model.is_transform() ? catalog::find_table(model.name) : model;
        }
    }
    return store::ensure_captured(relation);
}

void require_past_lookup(const Request& request, const String& written, const String& time, const Origin& origin) {
    if (request.kind != "fact") {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("lookup \"{}\" has AS OF, which only a fact takes", written),
                 {.detail = text("Each version of a {} has the looked-up values of its own period.", request.kind)});
    }
    if (lower_case(time) != "event_time") {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("lookup \"{}\" can only be AS OF event_time", written),
                 {.hint = "Write those words, and give the time in the argument event_time."});
    }
    if (!origin.keeps_history) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is not historized", origin.object.display()),
                 {.hint = "Look it up without AS OF."});
    }
}

} // namespace

std::optional<String> instant_of(const String& value, Oid type, const String& zone) {
    if (type == TIMESTAMPOID || type == DATEOID) {
        return sql("pg_catalog.timezone({zone}, ({value})::timestamp)",
                   {{"zone", Literal{zone}}, {"value", Sql::trusted(value)}})
            .text();
    }
    return type == TIMESTAMPTZOID ? std::optional(value) : std::nullopt;
}

Strings days_of(const String& value, Oid type, const String& zone) {
    const auto with = [&](const char* pattern) {
        return sql(pattern, {{"value", Sql::trusted(value)}, {"zone", Literal{zone}}}).text();
    };
    if (type == DATEOID || type == TIMESTAMPOID) {
        return {with("({value})::date")};
    }
    if (type == TIMESTAMPTZOID) {
        return {with("pg_catalog.timezone({zone}, {value})::date")};
    }
    if (TypeCategory(type) != TYPCATEGORY_NUMERIC && TypeCategory(type) != TYPCATEGORY_STRING) {
        return {};
    }
    const String whole = with(
        "pg_catalog.make_date(nullif(({value})::int, 0) / 10000, ({value})::int / 100 % 100, ({value})::int % 100)");
    if (type != NUMERICOID && type != FLOAT4OID && type != FLOAT8OID) {
        return {whole};
    }
    // By way of its text, a number with a fraction fails instead of being rounded.
    return {with("pg_catalog.make_date(nullif(pg_catalog.trim_scale(({value})::float8::numeric)::text::int, 0) / "
                 "10000, ({value})::int / 100 % 100, ({value})::int % 100)"),
            whole};
}

Resolver::Resolver(const Declaration& declaration, const Strings& times) : declaration_(declaration) {
    const Request& request = declaration.request;
    if (request.source == InvalidOid) {
        pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, "source must not be NULL");
    }
    add_table(source_object(request.source), {}, times);
    const Strings lookups = request.arguments.list("lookups");
    if (lookups.size() > max_lookups) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("a model can have at most {} lookups", max_lookups));
    }
    for (const String& lookup : lookups) {
        add_lookup(lookup);
    }
    if (request.arguments.has("filter")) {
        add_filter(request.arguments.text("filter"));
    }
}

void Resolver::add_table(const catalog::Object& object, const String& alias, const Strings& times) {
    const Origin& origin = origin_of(object);
    origin.require_readable(declaration_.owner);
    if (!origin.keeps_history && declaration_.request.kind != "fact") {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is not historized", object.display()),
                 {.hint = "Only a fact can be built on it."});
    }
    const String name = alias.empty() ? origin.name.name : alias;
    for (const pg::Scope::Table& other : scope_.tables()) {
        if (other.alias == name) {
            pg::fail(ERRCODE_DUPLICATE_ALIAS, text("two of the model's tables are called \"{}\"", name),
                     {.hint = "Write the lookup as 'table AS alias ON condition'."});
        }
    }
    input_.tables.push_back({object.name, origins_.empty() ? String() : name});
    origins_.push_back(&origin);
    Vector<pg::Column> columns = origin.columns;
    for (const String& time : times) {
        if (pg::find_column(columns, time) != nullptr) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("{} has a column \"{}\" of its own", origin.name.display(), time),
                     {.hint = "Give a milestone another name, or rename snapshot_date with column_names."});
        }
        columns.push_back({.name = time, .type = {TIMESTAMPTZOID}});
    }
    scope_.add(name, origin.name, std::move(columns));
}

void Resolver::add_lookup(const String& written) {
    const std::optional<LookupClause> clause = parse_lookup(written);
    if (!clause) {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a lookup", written),
                 {.hint = "Write it as 'table ON condition' or 'table AS alias ON condition'."});
    }
    add_table(source_object(DatumGetObjectId(pg::from_text(REGCLASSOID, clause->table))),
              clause->alias.empty() ? String() : pg::parse_identifier(clause->alias));
    const pg::Expression condition = note(pg::parse_condition(clause->condition, scope_));
    const Origin& origin = *origins_.back();
    if (!origin.is_unique(Join(scope_, origins_.size() - 1, condition).columns)) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, text("lookup \"{}\" is not many-to-one", written),
                 {.detail = text("Its condition must set each column of a unique key of {}, such as ({}), equal to a "
                                 "value of that type from the tables before it.",
                                 origin.name.display(), join(origin.key))});
    }
    input_.tables.back().condition = pg::deparse(condition, scope_);
    if (!clause->as_of.empty()) {
        require_past_lookup(declaration_.request, written, clause->as_of, origin);
        input_.tables.back().is_as_of = true;
    }
}

pg::Expression Resolver::note(pg::Expression expression) {
    for (const int position : expression.positions()) {
        const std::size_t table = scope_.table_at(position);
        Vector<int32>& ordinals = input_.tables[table].ordinals;
        const std::optional<int32> ordinal = origins_[table]->use(scope_.column_at(position).name);
        if (ordinal && !contains(ordinals, *ordinal)) {
            ordinals.insert(std::lower_bound(ordinals.begin(), ordinals.end(), *ordinal), *ordinal);
        }
    }
    return expression;
}

pg::Expression Resolver::expression(const String& written) {
    return note(pg::parse_expression(written, scope_));
}

String Resolver::deparsed(const String& written) {
    return pg::deparse(expression(written), scope_);
}

String Resolver::column(const String& written) {
    const std::optional<int> position = expression(written).position();
    if (!position || scope_.table_at(*position) != 0) {
        pg::fail(ERRCODE_INVALID_COLUMN_REFERENCE,
                 text("\"{}\" is not a column of {}", written, source().name.display()));
    }
    return scope_.column_at(*position).name;
}

// A column that was renamed in the source keeps its name in the model, which column_names can give to a new model.
Strings Resolver::add_key(const Strings& columns) {
    const Definition* earlier = declaration_.earlier;
    const ColumnNames given = declaration_.request.column_names();
    Strings names;
    for (const String& name : columns) {
        const std::size_t place = input_.key.size();
        input_.key.push_back(column(quoted_name(name)));
        const bool is_known = earlier != nullptr && earlier->inputs.front().source() == input_.source() &&
                              place < earlier->key_names.size() && earlier->inputs.front().key[place] == name;
        const auto renamed = given.find(String("source.") + name);
        names.push_back(renamed != given.end() ? renamed->second : is_known ? earlier->key_names[place] : name);
        key_names_.push_back(names.back());
    }
    if (input_.key.size() >= INDEX_MAX_KEYS) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("a model's key can have at most {} columns", INDEX_MAX_KEYS - 1));
    }
    return names;
}

Strings Resolver::add_business_key() {
    const Request& request = declaration_.request;
    const Strings columns = request.arguments.has("business_key") ? request.identifiers("business_key") : source().key;
    if (columns.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("business_key must list 1 to {} columns", INDEX_MAX_KEYS - 1),
                 {.hint = "Leave it out to use the source's key."});
    }
    return add_key(columns);
}

void Resolver::add_filter(const String& written) {
    const String filter = pg::deparse(note(pg::parse_condition(written, scope_)), scope_);
    input_.filter = input_.filter.empty() ? filter : text("({} AND {})", filter, input_.filter);
}

void Resolver::add_value(const String& name, const String& written) {
    input_.values.push_back({name, deparsed(written)});
}

void Resolver::add_condition(const String& name, const String& written) {
    input_.values.push_back({name, pg::deparse(note(pg::parse_condition(written, scope_)), scope_)});
}

void Resolver::add_time(const String& name, const String& written) {
    const pg::Expression time = expression(written);
    const Oid type = time.type().base().type;
    const std::optional<String> instant = instant_of(pg::deparse(time, scope_), type, declaration_.request.time_zone());
    if (!instant) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 text("\"{}\" is of type {}, not a date or a timestamp", written, format_type_be(type)));
    }
    add_value(name, *instant);
}

void Resolver::add_attribute(const String& written) {
    const pg::Expression attribute = expression(written);
    const Mapping mapping{attribute.name, pg::deparse(attribute, scope_)};
    if (attribute.name.empty() || !mapping.is_attribute()) {
        pg::fail(ERRCODE_INVALID_COLUMN_DEFINITION,
                 text("attribute \"{}\" has {} name", written, attribute.name.empty() ? "no" : "a reserved"),
                 {.hint = "Write it as 'expression AS name'."});
    }
    input_.values.push_back(mapping);
}

void Resolver::add_attributes(const Strings& written, std::size_t first_stored) {
    for (const String& each : written) {
        add_attribute(each);
        for (std::size_t i = first_stored; i < input_.key.size(); ++i) {
            if (const Mapping& added = input_.values.back();
                added.name == key_names_[i] && added.expression == quote_identifier(input_.key[i].c_str())) {
                input_.values.pop_back();
                break;
            }
        }
    }
}

void Resolver::add_attributes_or_default(Definition& definition, FunctionRef<bool(const String&)> wanted,
                                         std::size_t first_stored) {
    const catalog::Options& arguments = declaration_.request.arguments;
    const Definition* repeated = declaration_.repeated();
    Strings written = arguments.list("attributes");
    definition.state.has_default_attributes = !arguments.has("attributes");
    if (!arguments.has("attributes") && repeated != nullptr && repeated->state.has_default_attributes &&
        repeated->inputs.front().source() == input_.source()) {
        for (const Mapping& value : repeated->inputs.front().values) {
            if (value.is_attribute()) {
                written.push_back(text("{} AS {}", value.expression, quoted_name(value.name)));
            }
        }
    } else if (!arguments.has("attributes")) {
        for (const String& name : source().attributes) {
            if (!contains(input_.key, name) && wanted(name)) {
                written.push_back(quoted_name(name));
            }
        }
    }
    add_attributes(written, first_stored);
}

} // namespace cdc::model
