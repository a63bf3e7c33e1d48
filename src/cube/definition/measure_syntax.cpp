#include "cube/definition/measure_syntax.hpp"

#include "core/ascii.hpp"
#include "core/names.hpp"
#include "cube/definition/identifiers.hpp"
#include "pg/error.hpp"

namespace cdc::cube {
namespace {

// In the order of Aggregator.
constexpr std::array aggregator_names{"sum", "count", "min", "max", "avg", "last"};

// Reads what follows `function(`, through the closing parenthesis.
bool take_aggregate(StringView& rest, const String& function, WrittenMeasure& measure) {
    const auto* found = std::find(aggregator_names.begin(), aggregator_names.end(), function);
    if (found == aggregator_names.end()) {
        return false;
    }
    measure.aggregator = static_cast<Aggregator>(found - aggregator_names.begin());
    if (function == "count" && take_symbol(rest, '*')) {
        return take_symbol(rest, ')');
    }
    measure.operand = take_identifier(rest);
    if (function == "count" && measure.operand == "distinct" && !rest.starts_with(')')) {
        measure.aggregator = Aggregator::distinct;
        measure.operand = take_identifier(rest);
    }
    return !measure.operand.empty() && take_symbol(rest, ')');
}

// Reads what follows a call's first argument, through the closing parenthesis.
bool take_call_end(StringView& rest, WrittenMeasure::Call& call) {
    const bool has_role = take_symbol(rest, ',');
    call.role = has_role ? take_identifier(rest) : String();
    const bool has_period = has_role && take_symbol(rest, '.');
    call.period = has_period ? take_identifier(rest) : String();
    const bool fits = call.function == "ytd" || (has_role && has_period == (call.function == "prior"));
    return fits && has_role != call.role.empty() && has_period != call.period.empty() && take_symbol(rest, ')');
}

bool take_expression(StringView& rest, WrittenMeasure& measure) {
    check_stack_depth();
    const String first = take_identifier(rest);
    if (!take_symbol(rest, '(')) {
        measure.name = measure.operand = first;
        return !first.empty();
    }
    if (first != "ytd" && first != "prior" && first != "share") {
        return take_aggregate(rest, first, measure);
    }
    WrittenMeasure::Call call{first};
    if (!take_expression(rest, measure) || !take_call_end(rest, call)) {
        return false;
    }
    if (!measure.name.empty()) {
        measure.name += first == "prior" ? text("_prior_{}", call.period) : text("_{}", first);
    }
    measure.calls.push_back(call);
    return true;
}

} // namespace

WrittenMeasure parse_measure(const String& written) {
    StringView rest = written;
    WrittenMeasure measure;
    const bool is_read = take_expression(rest, measure);
    skip_blanks(rest);
    const bool has_name_clause = !rest.empty();
    if (has_name_clause) {
        measure.name = take_identifier(rest) == "as" ? take_identifier(rest) : String();
    }
    if (is_read && !has_name_clause && measure.name.empty()) {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("measure \"{}\" has no name", written), {.hint = "Add 'AS name' to it."});
    }
    if (!is_read || !rest.empty() || measure.name.empty() || measure.name.size() > max_name_bytes) {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a measure", written),
                 {.hint = "Write a fact's measure, or one of these and 'AS name': count(*), count(distinct role), "
                          "sum|count|min|max|avg|last(measure), ytd(measure), prior(measure, date.year), "
                          "share(measure, role)."});
    }
    return measure;
}

} // namespace cdc::cube
