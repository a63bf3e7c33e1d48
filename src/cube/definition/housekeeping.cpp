#include "cube/definition/housekeeping.hpp"

#include "pg/error.hpp"
#include "pg/relation.hpp"

namespace cdc::cube {
namespace {

String option_that_renames(const String& default_name) {
    return String("column_names.") + default_name;
}

} // namespace

Housekeeping::Housekeeping(const catalog::Options& options) {
    for (String* name : {&facts, &last_day, &sign, &sign_now}) {
        if (const String option = option_that_renames(*name); options.has(option)) {
            *name = options.text(option);
        }
    }
}

void add_column_names(catalog::Options& options, const catalog::Options& column_names) {
    const Strings defaults = Housekeeping().all();
    for (const auto& [default_name, written] : column_names.all()) {
        if (!contains(defaults, default_name)) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("a cube has no housekeeping column \"{}\"", default_name),
                     {.hint = text("column_names can rename {}. The keys are named as in the fact.", join(defaults))});
        }
        const String name = pg::parse_identifier(written);
        if (name != default_name && contains(defaults, name)) {
            pg::fail(ERRCODE_RESERVED_NAME, text("\"{}\" is the name of another housekeeping column", name));
        }
        options.set(option_that_renames(default_name), name);
    }
}

} // namespace cdc::cube
