#include "cube/definition/partials.hpp"

#include "core/names.hpp"

namespace cdc::cube {
namespace {

using PartialKind = Partial::Kind;

// The SQL for one kind of partial. {t} is the partial in the stored cell and {x} the partial in the change. {t_day},
// {t_count}, {x_day} and {x_count} are the last day and the count of the same two rows.
struct PartialRule {
    const char* prefix; // none for a housekeeping column
    const char* type;
    const char* of_facts;
    const char* of_cells;
    const char* plus;
    const char* minus;
    const char* is_lost;
};

// In the order of Partial::Kind. A NaN or an infinity can't be subtracted from a sum; `x - x <> 0` detects both.
constexpr std::array<PartialRule, 7> partial_rules{{
    {"", "bigint", "count(*)", "sum({t})", "{t} + {x}", "{t} - {x}", ""},
    {"", "bigint", "max({day})", "max({t})", "greatest({t}, {x})", "{t}", "{x} >= {t}"},
    {"sum_", "numeric", "sum({value})::numeric", "sum({t})", "coalesce({t} + {x}, {t}, {x})",
     "CASE WHEN {t_count} > {x_count} THEN {t} - coalesce({x}, 0) END", "{x} - {x} <> 0"},
    {"count_", "bigint", "count({value})", "sum({t})", "{t} + {x}", "{t} - {x}", ""},
    {"min_", "numeric", "min({value})::numeric", "min({t})", "least({t}, {x})", "{t}", "{x} <= {t}"},
    {"max_", "numeric", "max({value})::numeric", "max({t})", "greatest({t}, {x})", "{t}", "{x} >= {t}"},
    {"last_", "numeric", "cdc.sum_on_last({day}, {value}::numeric)", "cdc.sum_on_last({t_day}, {t})",
     "CASE WHEN {x_day} > {t_day} THEN {x} WHEN {x_day} < {t_day} THEN {t} ELSE coalesce({t} + {x}, {t}, {x}) END",
     "{t}", ""},
}};

const PartialRule& rule_of(const Partial& partial) {
    return partial_rules.at(static_cast<std::size_t>(partial.kind));
}

Sql over_cells(const Cube& cube, const char* pattern, const Partial& partial, const Sql& cell, const Sql& change = {}) {
    const String day = cube.housekeeping.last_day;
    const String count = Partial{PartialKind::count, partial.source}.name(cube);
    return sql(pattern, {{"t", column_of(cell, partial.name(cube))},
                         {"x", column_of(change, partial.name(cube))},
                         {"t_day", column_of(cell, day)},
                         {"x_day", column_of(change, day)},
                         {"t_count", column_of(cell, count)},
                         {"x_count", column_of(change, count)}});
}

// The least of negated values comes from the greatest, so either extreme keeps both. Mondrian works out
// `last` from sums.
Vector<PartialKind> kinds_for(const Measure& measure) {
    switch (measure.aggregator) {
    case Aggregator::count:
    case Aggregator::distinct:
        return {measure.column.empty() ? PartialKind::facts : PartialKind::count};
    case Aggregator::min:
    case Aggregator::max:
        return {PartialKind::min, PartialKind::max};
    case Aggregator::last:
        return {PartialKind::last_day, PartialKind::last, PartialKind::sum, PartialKind::count};
    default:
        return {PartialKind::sum, PartialKind::count};
    }
}

} // namespace

bool Partial::is_name(const Cube& cube, StringView column) {
    return contains(cube.housekeeping.all(), column) ||
           std::any_of(partial_rules.begin(), partial_rules.end(), [&](const PartialRule& rule) {
               return *rule.prefix != '\0' && column.starts_with(rule.prefix);
           });
}

String Partial::name(const Cube& cube) const {
    if (kind == Kind::facts || kind == Kind::last_day) {
        return kind == Kind::facts ? cube.housekeeping.facts : cube.housekeeping.last_day;
    }
    return generated_name(rule_of(*this).prefix, source, "");
}

Sql Partial::type() const {
    return Sql::trusted(rule_of(*this).type);
}

// Floats are summed as the decimals that they print as, so that the order of the facts makes no difference.
Sql Partial::of_facts(const Cube& cube, const Sql& facts) const {
    const bool needs_day = kind == Kind::last_day || kind == Kind::last;
    return sql(rule_of(*this).of_facts,
               {{"value", column_of(facts, source) + (is_float ? Sql("::text::numeric") : Sql())},
                {"day", needs_day ? cube.day_of(facts) : Sql()}});
}

Sql Partial::of_cells(const Cube& cube, const Sql& cells) const {
    return over_cells(cube, rule_of(*this).of_cells, *this, cells);
}

Sql Partial::plus(const Cube& cube, const Sql& cell, const Sql& change) const {
    return over_cells(cube, rule_of(*this).plus, *this, cell, change);
}

Sql Partial::minus(const Cube& cube, const Sql& cell, const Sql& change) const {
    return over_cells(cube, rule_of(*this).minus, *this, cell, change);
}

Sql Partial::is_lost(const Cube& cube, const Sql& cell, const Sql& change) const {
    return over_cells(cube, rule_of(*this).is_lost, *this, cell, change);
}

Vector<Partial> partials_of(const Cube& cube) {
    return partials_of(cube.measures);
}

Vector<Partial> partials_of(const Vector<Measure>& measures) {
    Vector<Partial> partials{{PartialKind::facts}};
    for (const Measure& measure : measures) {
        for (const PartialKind partial_kind : kinds_for(measure)) {
            const bool is_shared = partial_kind == PartialKind::facts || partial_kind == PartialKind::last_day;
            const Partial partial{partial_kind, is_shared ? String() : measure.column,
                                  measure.is_float && partial_kind != PartialKind::count};
            if (!contains(partials, partial)) {
                partials.push_back(partial);
            }
        }
    }
    return partials;
}

Sql measure_of_cells(const Cube& cube, const Measure& measure, const Sql& cells, const Sql& weight) {
    const auto stored = [&](PartialKind of) { return column_of(cells, Partial{of, measure.column}.name(cube)); };
    const auto weighted = [&](PartialKind plain, PartialKind negated) {
        return weight.empty() ? stored(plain)
                              : sql("CASE WHEN {weight} > 0 THEN {plain} ELSE -{negated} END",
                                    {{"weight", weight}, {"plain", stored(plain)}, {"negated", stored(negated)}});
    };
    // In the order of Aggregator. A distinct count has no partial.
    constexpr std::array patterns{"sum({sum})",
                                  "sum({count})",
                                  "min({min})",
                                  "max({max})",
                                  "sum({sum}) / nullif(sum({count}), 0)",
                                  "cdc.sum_on_last({day}, {last})"};
    return sql(
        patterns.at(static_cast<std::size_t>(measure.aggregator)),
        {{"sum", weighted(PartialKind::sum, PartialKind::sum)},
         {"count", measure.column.empty() ? column_of(cells, cube.housekeeping.facts) : stored(PartialKind::count)},
         {"min", weighted(PartialKind::min, PartialKind::max)},
         {"max", weighted(PartialKind::max, PartialKind::min)},
         {"day", column_of(cells, cube.housekeeping.last_day)},
         {"last", weighted(PartialKind::last, PartialKind::last)}});
}

} // namespace cdc::cube
