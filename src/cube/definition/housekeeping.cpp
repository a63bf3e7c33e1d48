#include "cube/definition/housekeeping.hpp"

#include "pg/error.hpp"

namespace cdc::cube {

Housekeeping::Housekeeping(const model::ColumnNames& column_names) {
    for (String* name : {&facts, &last_day, &sign, &sign_now}) {
        if (const auto given = column_names.find(*name); given != column_names.end()) {
            *name = given->second;
        }
    }
}

void check_column_names(const model::ColumnNames& column_names) {
    const Strings defaults = Housekeeping().all();
    for (const auto& [default_name, name] : column_names) {
        if (!contains(defaults, default_name)) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("a cube has no housekeeping column \"{}\"", default_name),
                     {.hint = text("column_names can rename {}. The keys are named as in the fact.", join(defaults))});
        }
        if (name != default_name && contains(defaults, name)) {
            pg::fail(ERRCODE_RESERVED_NAME, text("\"{}\" is the name of another housekeeping column", name));
        }
    }
}

} // namespace cdc::cube
