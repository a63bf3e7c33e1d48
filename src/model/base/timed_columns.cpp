#include "model/base/timed_columns.hpp"

#include "model/base/column_uses.hpp"

namespace cdc::model {

String milestone_value(int32 number) {
    return text("hdr__milestone_{}", number);
}

int32 milestone_number(const Mapping& condition) {
    return pg_strtoint32(condition.name.c_str() + condition.name.view().rfind('_') + 1);
}

String milestone_column(const Mapping& condition) {
    return text("hdr__time_of_milestone_{}", milestone_number(condition));
}

Input milestone_conditions(Input input) {
    input.filter.clear();
    input.values.erase(std::remove_if(input.values.begin(), input.values.end(), std::not_fn(is_milestone)),
                       input.values.end());
    drop_unread_lookups(input);
    return input;
}

bool has_timed_columns(const Definition& definition) {
    return !definition.inputs.empty() &&
           (definition.settings.every || std::ranges::any_of(definition.inputs.front().values, is_milestone));
}

Vector<pg::Column> with_timed_columns(Vector<pg::Column> columns, const Input& input, const Reading& table) {
    if (table.alias.empty()) {
        columns.push_back({.name = snapshot_date_column, .type = {TIMESTAMPTZOID}});
        for (const Mapping& value : input.values) {
            if (is_milestone(value)) {
                columns.push_back({.name = milestone_column(value), .type = {TIMESTAMPTZOID}});
            }
        }
    }
    return columns;
}

Sql version_value(const String& column) {
    return is_timed_column(column) ? Sql("NULL") : column_of("s", column);
}

} // namespace cdc::model
