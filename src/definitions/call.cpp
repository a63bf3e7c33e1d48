#include "definitions/call.hpp"

#include "catalog/access.hpp"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace cdc::definitions {
namespace {

constexpr std::size_t line_width = 100;

bool holds(const String& whole, StringView part) {
    return whole.view().find(part) != StringView::npos;
}

String value_of(const catalog::Options& arguments, const String& name, Oid type) {
    if (type == BOOLOID) {
        return arguments.flag(name) ? "true" : "false";
    }
    if (type == INT4OID || type == FLOAT8OID) {
        return arguments.text(name);
    }
    Strings elements = type == TEXTARRAYOID ? arguments.list(name) : Strings();
    if (elements.empty()) {
        return constant(arguments.text(name));
    }
    std::ranges::transform(elements, elements.begin(), constant);
    const String line = text("ARRAY[{}]", join(elements));
    return line.size() + name.size() + std::strlen("     => ,") <= line_width
               ? line
               : text("ARRAY[\n        {}]", join(elements, ",\n        "));
}

} // namespace

Function::Function(const String& name) {
    const Vector<pg::Row> rows = catalog::query(R"(
        SELECT e.extnamespace::regnamespace::text, p.proargnames[n], p.proargtypes[n - 1], p.proargdefaults::text,
               n - 1 - (p.pronargs - p.pronargdefaults)
        FROM pg_extension e JOIN pg_proc p ON p.pronamespace = e.extnamespace AND p.proname = $1::name
        JOIN pg_depend d ON (d.classid, d.objid, d.refobjid, d.deptype) = (p.tableoid, p.oid, e.oid, 'e'),
             generate_series(1, p.pronargs) n
        WHERE e.extname = 'pg_cdc' ORDER BY n)",
                                                {name});
    if (rows.empty()) {
        elog(ERROR, "pg_cdc has no function %s", name.c_str());
    }
    schema_ = rows.front().get<String>(0);
    name_ = text("{}.{}", schema_, name);
    const auto* defaults =
        rows.front().is_null(3) ? NIL : static_cast<List*>(stringToNode(rows.front().get<String>(3).c_str()));
    for (const pg::Row& row : rows) {
        const auto place = row.get<int32>(4);
        Parameter parameter{row.get<String>(1), row.get<Oid>(2), place < 0, {}};
        Node* value =
            place < 0 ? nullptr : eval_const_expressions(nullptr, static_cast<Node*>(list_nth(defaults, place)));
        if (value != nullptr && IsA(value, Const) && !castNode(Const, value)->constisnull) {
            parameter.default_value = catalog::canonical_text({parameter.type, castNode(Const, value)->constvalue});
        }
        parameters_.push_back(parameter);
    }
}

catalog::Options Function::defaults() const {
    catalog::Options values;
    for (const Parameter& parameter : parameters_) {
        values.set(parameter.name, parameter.default_value);
    }
    return values;
}

String Function::call(catalog::Options arguments) const {
    arguments.set("replace", true);
    Strings parts;
    for (const auto& [name, type, is_required, default_value] : parameters_) {
        const std::optional<String> given = arguments.has(name) ? std::optional(arguments.text(name)) : std::nullopt;
        if (is_required || given != default_value) {
            const String value = given ? value_of(arguments, name, type) : String("NULL");
            parts.push_back(parts.empty() ? value : text("{} => {}", name, value));
        }
    }
    const String line = text("SELECT {}({});\n", name_, join(parts));
    return line.size() <= line_width && std::ranges::count(line, '\n') == 1
               ? line
               : text("SELECT {}({});\n", name_, join(parts, ",\n    "));
}

String constant(const String& value) {
    if (value.view().find_first_of("'\\\n") == StringView::npos) {
        return Sql(Literal{value}).text();
    }
    String tag = "$$";
    for (int i = 1; holds(value + "$", tag); ++i) {
        tag = text("$q{}$", i);
    }
    return tag + value + tag;
}

Strings identifiers(Strings names) {
    for (String& name : names) {
        name = String(quote_identifier(name.c_str()));
    }
    return names;
}

catalog::Options options_from(const Map<String, String>& arguments) {
    catalog::Options options;
    for (const auto& [name, value] : arguments) {
        options.set(name, value);
    }
    return options;
}

} // namespace cdc::definitions
