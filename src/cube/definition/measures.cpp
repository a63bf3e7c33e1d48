#include "cube/definition/measures.hpp"

#include "core/names.hpp"
#include "cube/definition/identifiers.hpp"
#include "pg/error.hpp"
#include "core/ascii.hpp"

namespace cdc::cube {
namespace {

constexpr std::size_t max_measures = 250;

// In the order of Aggregator.
constexpr std::array aggregator_names{"sum", "count", "min", "max", "avg", "last"};

bool is_number(Oid type) {
    return contains(std::array<Oid, 7>{INT2OID, INT4OID, INT8OID, NUMERICOID, FLOAT4OID, FLOAT8OID, MONEYOID}, type);
}

Oid type_in_fact(const model::Star& star, const String& column) {
    return getBaseType(get_atttype(star.table, get_attnum(star.table, column.c_str())));
}

// Reads `measure`, `measure AS name` or `aggregator(measure) AS name`.
std::optional<Measure> parse_measure(StringView rest) {
    const String first = take_identifier(rest);
    Measure measure{first, Aggregator::sum, first};
    const bool is_call = take_symbol(rest, '(');
    if (is_call) {
        const auto* found = std::find(aggregator_names.begin(), aggregator_names.end(), first);
        measure.aggregator = static_cast<Aggregator>(found - aggregator_names.begin());
        const bool counts_facts = first == "count" && take_symbol(rest, '*');
        measure.column = counts_facts ? String() : take_identifier(rest);
        if (found == aggregator_names.end() || (measure.column.empty() && !counts_facts) || !take_symbol(rest, ')')) {
            return std::nullopt;
        }
    }
    if (is_call || !rest.empty()) {
        measure.name = take_identifier(rest) == "as" ? take_identifier(rest) : String();
    }
    const bool is_whole = rest.empty() && !first.empty() && !measure.name.empty();
    return is_whole ? std::optional(measure) : std::nullopt;
}

Measure read_measure(const catalog::Object& fact, const model::Star& star, const String& written) {
    std::optional<Measure> measure =
        contains(star.measures, written) ? Measure{written, Aggregator::sum, written} : parse_measure(written);
    if (!measure || measure->name.size() > max_name_bytes) {
        pg::fail(
            ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a measure", written),
            {.hint = "Write a fact's measure, 'count(*) AS name' or 'sum|count|min|max|avg|last(measure) AS name'."});
    }
    if (measure->column.empty()) {
        return *measure;
    }
    if (!contains(star.measures, measure->column)) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no measure \"{}\"", fact.display(), measure->column),
                 {.hint = star.measures.empty() ? String() : text("Its measures are {}.", join(star.measures))});
    }
    const Oid type = type_in_fact(star, measure->column);
    if (measure->aggregator != Aggregator::count && !is_number(type)) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH, text("measure \"{}\" is of type {}, which a cube can only count",
                                                 measure->column, format_type_be(type)));
    }
    measure->is_float = type == FLOAT4OID || type == FLOAT8OID;
    return *measure;
}

} // namespace

Vector<Measure> choose_measures(const catalog::Object& fact, const model::Star& star,
                                const std::optional<Strings>& declared) {
    Strings listed = declared.value_or(Strings());
    if (!declared) {
        std::copy_if(star.measures.begin(), star.measures.end(), std::back_inserter(listed),
                     [&](const String& column) { return is_number(type_in_fact(star, column)); });
    }
    if (listed.empty() || listed.size() > max_measures) {
        pg::fail(listed.empty() ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a cube must have from 1 to {} measures, not {}", max_measures, listed.size()),
                 {.hint = listed.empty() ? "To count facts, pass measures => ARRAY['count(*) AS facts']." : ""});
    }
    Vector<Measure> measures;
    Set<String> names;
    for (const String& written : listed) {
        measures.push_back(read_measure(fact, star, written));
        if (!names.insert(measures.back().name).second) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("two measures are called \"{}\"", measures.back().name));
        }
    }
    return measures;
}

} // namespace cdc::cube
