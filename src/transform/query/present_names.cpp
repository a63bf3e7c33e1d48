#include "transform/query/present_names.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "pg/tokens.hpp"

namespace cdc::transform {
namespace {

String quoted(const String& name) {
    return quote_identifier(name.c_str());
}

// A subquery that gives an input's columns the names which the text has. It notes whether any name is new.
std::optional<String> subquery_for(const InputReading& input, bool& has_new_names) {
    const std::optional<catalog::Object> object = catalog::find_object(input.source);
    const std::optional<catalog::Instance> instance = object ? catalog::find_instance(object->id) : std::nullopt;
    const Oid relation = instance ? instance->source
                         : object ? catalog::find_relation(object->id, "current")
                                  : InvalidOid;
    if (relation == InvalidOid) {
        return std::nullopt;
    }
    has_new_names |= !(pg::display_name(relation) == input.relation);
    Strings columns;
    for (const ColumnReading& column : input.columns) {
        const catalog::StoredColumn* stored = instance ? &instance->columns.at(column.ordinal - 1) : nullptr;
        if (stored != nullptr && stored->dropped) {
            return std::nullopt;
        }
        const bool has_new_name = stored != nullptr && !(stored->name == column.name);
        has_new_names |= has_new_name;
        columns.push_back(has_new_name ? text("{} AS {}", quoted(stored->name), quoted(column.name))
                                       : quoted(column.name));
    }
    return text("(SELECT {} FROM {})", join(columns), pg::display_name(relation));
}

bool is_renamed(const ExpandedView& view) {
    const Strings name = pg::parse_name(view.name);
    return pg::find_relation({name.front(), name.back()}) == InvalidOid;
}

} // namespace

std::optional<String> query_with_present_names(const Definition& definition) {
    Map<String, String> subqueries;
    bool has_new_names = definition.has_old_labels || std::ranges::any_of(definition.views, is_renamed);
    for (const InputReading& input : definition.inputs) {
        const std::optional<String> subquery = subquery_for(input, has_new_names);
        if (!subquery) {
            return std::nullopt;
        }
        subqueries.emplace(ResolvedQuery::input_name(subqueries.size()), *subquery);
    }
    if (!has_new_names) {
        return std::nullopt;
    }
    String query;
    const char* copied = definition.text.c_str();
    for (const StringView token : pg::scan_tokens(definition.text)) {
        if (const auto found = subqueries.find(String(token)); found != subqueries.end()) {
            query += StringView(copied, token.data());
            query += found->second;
            copied = token.data() + token.size();
        }
    }
    return query += copied;
}

} // namespace cdc::transform
