// Shows the parts that references, lookups and steps are cut into, between bars. NULL stands for a refusal.
#include "pg/clauses.hpp"
#include "job/run/step_text.hpp"
#include "pg/error.hpp"

namespace cdc {
namespace {

Datum show_parts(FunctionCallInfo fcinfo, Strings (*parts_of)(const String&)) {
    return pg::guard([&] {
        const Strings parts = parts_of(DatumGetCString(DirectFunctionCall1(textout, PG_GETARG_DATUM(0))));
        fcinfo->isnull = parts.empty();
        return CStringGetTextDatum(join(parts, "|").c_str());
    });
}

Strings parts_of_reference(const String& written) {
    const std::optional<ReferenceClause> clause = parse_reference(written);
    return clause ? Strings{clause->model, join(clause->columns, ";"), clause->role} : Strings();
}

Strings parts_of_lookup(const String& written) {
    const std::optional<LookupClause> clause = parse_lookup(written);
    return clause ? Strings{clause->table, clause->alias, clause->condition} : Strings();
}

Strings parts_of_step(const String& written) {
    constexpr std::array kinds{"name", "script", "loop"};
    const std::optional<StepText> step = parse_step(written);
    return step ? Strings{kinds.at(static_cast<std::size_t>(step->kind)), step->text, step->body} : Strings();
}

} // namespace
} // namespace cdc

extern "C" {
PG_FUNCTION_INFO_V1(reference_parts);
Datum reference_parts(PG_FUNCTION_ARGS) {
    return cdc::show_parts(fcinfo, cdc::parts_of_reference);
}

PG_FUNCTION_INFO_V1(lookup_parts);
Datum lookup_parts(PG_FUNCTION_ARGS) {
    return cdc::show_parts(fcinfo, cdc::parts_of_lookup);
}

PG_FUNCTION_INFO_V1(step_parts);
Datum step_parts(PG_FUNCTION_ARGS) {
    return cdc::show_parts(fcinfo, cdc::parts_of_step);
}
}
