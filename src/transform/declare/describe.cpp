#include "transform/declare/describe.hpp"

#include "pg/error.hpp"
#include "store/views/grants.hpp"
#include "transform/algebra/evaluation.hpp"
#include "transform/query/present_names.hpp"

namespace cdc::transform {
namespace {

Strings explain_snapshots(const Definition& definition, const ResolvedQuery& query) {
    Strings lines{
        text("The whole query is run as of each multiple of {} in time zone {}, and its result is compared with the "
             "table.",
             catalog::canonical_text(*definition.every), definition.time_zone),
        "Each run costs as much as the plain query, however little has changed. Changes in between cost nothing."};
    for (const Input* input : query.inputs) {
        lines.push_back(text("  It reads {}.", input->label));
    }
    return lines;
}

} // namespace

int64 violations_of(const catalog::Object& object) {
    return object.kind == catalog::kind::check ? Definition::of(object).state.rows.value_or(0) : 0;
}

Strings explain_object(const catalog::Object& object) {
    if (!object.is_transform()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a transform or a check", object.display()));
    }
    store::require_readable(object.id);
    catalog::hold_tables(object.id);
    const Definition definition = Definition::of(object);
    const pg::RunAs owner(catalog::owner_of(object));
    owner.settings().pin_formats();
    const pg::LatestSnapshot snapshot;
    const ResolvedQuery query = resolve(definition, object.id);
    Strings lines = definition.every ? explain_snapshots(definition, query) : explain(query);
    if (const std::optional<String> present = query_with_present_names(definition)) {
        lines.emplace_back("A table or a column has been renamed. With the present names, the query is:");
        lines.push_back(*present);
    }
    return lines;
}

} // namespace cdc::transform
