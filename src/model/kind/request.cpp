#include "model/kind/request.hpp"

#include "generated/publications.hpp"
#include "catalog/lookup.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"

namespace cdc::model {

Strings Request::identifiers(StringView argument) const {
    Strings names = arguments.list(argument);
    for (String& name : names) {
        ErrorData* error = pg::attempt([&] { name = pg::parse_identifier(name); });
        if (error != nullptr && error->sqlerrcode == ERRCODE_INVALID_PARAMETER_VALUE) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("{} takes columns, not expressions such as \"{}\"", argument, name),
                     {.hint = argument.starts_with("type")
                                  ? "Compute the value in attributes, as 'expression AS name', and list its name here."
                                  : "Add a generated column to the source for the value. Put a name that holds blanks "
                                    "or signs in double quotes."});
        }
        if (error != nullptr) {
            ReThrowError(error);
        }
    }
    return names;
}

void Request::require_argument(StringView argument) const {
    if (!arguments.has(argument)) {
        pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, text("{} must not be NULL", argument));
    }
}

String Request::required(StringView argument) const {
    require_argument(argument);
    return arguments.text(argument);
}

String Request::choice(StringView argument, const Strings& choices) const {
    String value = required(argument);
    if (!contains(choices, value)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("{} must be '{}', not '{}'", argument, join(choices, "' or '"), value));
    }
    return value;
}

bool Request::required_flag(StringView argument) const {
    return required(argument) == "t";
}

ColumnNames Request::column_names() const {
    if (!arguments.has("column_names")) {
        return {};
    }
    ColumnNames names = catalog::Options::from_jsonb(pg::from_text(JSONBOID, arguments.text("column_names"))).all();
    for (auto& [default_name, name] : names) {
        name = pg::parse_identifier(name);
    }
    return names;
}

void Request::check_publications() const {
    if (!arguments.flag("allow_publication")) {
        generated::require_no_publication(text("{} \"{}\"", kind, name));
    }
}

UserCall Request::as_called() const {
    UserCall call{arguments.all(), namespace_search_path};
    call.arguments.erase(String("replace"));
    call.arguments.erase(String("allow_publication"));
    call.arguments[String("name")] = name;
    if (pg::relation_exists(source)) {
        call.arguments[String("source")] = Sql(pg::name_of(source)).text();
    }
    return call;
}

void Request::require_time_zone() const {
    DirectFunctionCall2(timestamptz_zone, pg::Value(required("time_zone")).datum, TimestampTzGetDatum(0));
}

String Request::time_zone() const {
    require_time_zone();
    return arguments.text("time_zone");
}

void Request::define_filter(Definition& definition, const QualifiedName& table,
                            const Vector<pg::Column>& columns) const {
    if (arguments.has("filter")) {
        definition.settings.filter = checked_filter(arguments.text("filter"), table, columns);
    }
}

String checked_filter(const String& written, const QualifiedName& table, const Vector<pg::Column>& columns) {
    pg::Scope scope;
    scope.add(table.name, table, columns, "column");
    const pg::Expression condition = pg::parse_condition(written, scope);
    pg::Evaluator::prepare(condition, written); // refuses one that is not immutable
    return pg::deparse(condition, scope);
}

void require_right_to_build_on(const catalog::Object& model, Oid owner) {
    if (!has_privs_of_role(owner, catalog::owner_of(model))) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("role \"{}\" must be owner of {} to build on it", pg::role_name(owner), model.display()));
    }
}

// Capturing a table doesn't make it a model, so the advice for a name that is not captured would mislead.
catalog::Object model_of_kind(const String& name, const Strings& kinds) {
    std::optional<catalog::Object> model = catalog::find_object(name);
    Oid relation = InvalidOid;
    if (!model) {
        pg::attempt([&] { relation = DatumGetObjectId(pg::from_text(REGCLASSOID, name)); });
    }
    if (!pg::relation_exists(relation) || catalog::find_user(relation, catalog::role::table) != 0) {
        model = catalog::find_named(name);
    }
    if (!model || !contains(kinds, model->kind)) {
        pg::fail(
            ERRCODE_WRONG_OBJECT_TYPE,
            text("{} is not a {}", model ? model->display() : pg::display_name(relation), join(kinds, " or a ")),
            {.hint = model ? String() : text("Declare one with cdc_create_{}(), and pass its name.", kinds.front())});
    }
    return std::move(*model);
}

catalog::Object named_model(const String& name, const Strings& kinds, Oid owner) {
    catalog::Object model = model_of_kind(name, kinds);
    require_right_to_build_on(model, owner);
    return model;
}

ReferenceClause read_reference(const String& written) {
    std::optional<ReferenceClause> clause = parse_reference(written);
    if (!clause) {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a reference", written),
                 {.hint = "Write it as 'model(column, ...)' or 'model(column, ...) AS role'."});
    }
    return std::move(*clause);
}

String role_of(const ReferenceClause& clause, const Definition& referenced) {
    return clause.role.empty() ? referenced.stem : pg::parse_identifier(clause.role);
}

void require_columns(const ReferenceClause& clause, const catalog::Object& model, const Strings& key) {
    if (clause.columns.size() != key.size()) {
        pg::fail(
            ERRCODE_INVALID_FOREIGN_KEY,
            text("the reference to {} has {} columns, not {}", model.display(), clause.columns.size(), key.size()),
            {.hint = text("Write it as '{}(...)', with the source's columns that hold {}.", clause.model, join(key))});
    }
}

void add_reference(Definition& definition, const catalog::Object& model, const String& role) {
    for (const Reference& other : definition.references) {
        if (other.role == role) {
            pg::fail(ERRCODE_DUPLICATE_ALIAS, text("two references have the role \"{}\"", role),
                     {.hint = "Write one as 'model(column, ...) AS role'."});
        }
    }
    definition.references.push_back({model.name, role});
}

} // namespace cdc::model
