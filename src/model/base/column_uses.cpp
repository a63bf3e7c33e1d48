#include "model/base/column_uses.hpp"

#include "pg/expression.hpp"
#include "pg/tokens.hpp"

namespace cdc::model {
namespace {

bool reads_lookup(const String& expression, const String& alias) {
    const Vector<StringView> tokens = pg::scan_tokens(expression);
    const auto names_it = [&](StringView name, StringView next) {
        return next == "." && (alias == name || Sql(Identifier{alias}).text() == name);
    };
    return std::adjacent_find(tokens.begin(), tokens.end(), names_it) != tokens.end();
}

} // namespace

// Most expressions of a wide model lack the column's name altogether, and needn't be parsed.
bool reads_columns(const String& expression, const Input& input, std::size_t table, const Strings& columns) {
    const auto has = [](const String& text, StringView part) { return text.view().find(part) != StringView::npos; };
    return !expression.empty() && std::ranges::any_of(columns, [&](const String& column) {
        return (has(expression, column) || has(column, "\"")) &&
               pg::rename_column(expression, input.tables[table].alias, column, "hdr__mark") != expression;
    });
}

Strings values_reading(const Input& input, std::size_t table, const Strings& columns) {
    Strings lookups;
    const auto depends = [&](const String& expression) {
        return reads_columns(expression, input, table, columns) ||
               std::ranges::any_of(lookups, [&](const String& alias) { return reads_lookup(expression, alias); });
    };
    for (std::size_t lookup = 1; lookup < input.tables.size(); ++lookup) {
        if (depends(input.tables[lookup].condition)) {
            lookups.push_back(input.tables[lookup].alias);
        }
    }
    Strings names;
    for (const Mapping& value : input.values) {
        if (depends(value.expression)) {
            names.push_back(value.name);
        }
    }
    return names;
}

void drop_unread_lookups(Input& input) {
    for (auto lookup = std::prev(input.tables.end()); lookup != input.tables.begin(); --lookup) {
        const auto reads_it = [&](const String& expression) { return reads_lookup(expression, lookup->alias); };
        if (!reads_it(input.filter) && std::ranges::none_of(input.values, reads_it, &Mapping::expression) &&
            std::ranges::none_of(std::next(lookup), input.tables.end(), reads_it, &Reading::condition)) {
            lookup = input.tables.erase(lookup);
        }
    }
}

bool is_keyed_by(const Input& input, const Strings& columns) {
    return std::ranges::any_of(input.key, [&](const String& part) { return contains(columns, part); });
}

bool reads_columns(const Definition& definition, const String& source, const Strings& columns) {
    for (const Input& input : definition.inputs) {
        for (std::size_t table = 0; table < input.tables.size(); ++table) {
            const auto joins_by_one = [&](const Reading& lookup) {
                return reads_columns(lookup.condition, input, table, columns);
            };
            if (input.tables[table].source == source &&
                ((table == 0 && is_keyed_by(input, columns)) || reads_columns(input.filter, input, table, columns) ||
                 std::ranges::any_of(input.tables, joins_by_one) || !values_reading(input, table, columns).empty())) {
                return true;
            }
        }
    }
    return false;
}

bool mentions_column(const Definition& definition, const String& source, const String& column) {
    Definition marked = definition;
    marked.rename_column(source, column, "hdr__mark");
    return marked.to_json() != definition.to_json();
}

Strings former_values(const ModelState& state, const String& source, const Vector<int32>& ordinals) {
    Strings names;
    for (const FormerValue& value : state.former_values) {
        if (value.source == source && contains(ordinals, value.ordinal)) {
            names.push_back(value.name);
        }
    }
    return names;
}

} // namespace cdc::model
