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

// Explaining the query has asked its inputs for each index that it could use.
Strings index_requests(const Input& input) {
    Strings distinct;
    for (const String& request : input.index_requests()) {
        if (!contains(distinct, request)) {
            distinct.push_back(request);
        }
    }
    return distinct;
}

} // namespace

void warn_of_missing_indexes(const catalog::Object& transform, const ResolvedQuery& query) {
    explain(query);
    for (const Input* input : query.inputs) {
        if (const Strings requests = index_requests(*input); !requests.empty()) {
            pg::report(
                WARNING, ERRCODE_WARNING,
                text("{} lacks an index on {}, so a change can read all of that", transform.display(), input->label),
                {.detail = "The transform's owner doesn't have the rights of the input's owner.",
                 .hint = text("That role can run: {};", join(requests, "; "))});
        }
    }
}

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
    for (const Input* input : query.inputs) {
        if (const Strings requests = index_requests(*input); !definition.every && !requests.empty()) {
            lines.push_back(text("The transform's owner can't index {}. The owner of that can run: {};", input->label,
                                 join(requests, "; ")));
        }
    }
    if (const std::optional<String> present = query_with_present_names(definition)) {
        lines.emplace_back("A table or a column has been renamed. With the present names, the query is:");
        lines.push_back(*present);
    }
    return lines;
}

} // namespace cdc::transform
