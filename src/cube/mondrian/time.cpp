#include "cube/mondrian/time.hpp"

#include "pg/error.hpp"

namespace cdc::cube {
namespace {

// A hierarchy of a date dimension, as MDX.
class Calendar {
public:
    Calendar(const Dimension& dimension, std::initializer_list<const char*> top_levels) {
        const model::Definition definition = model::Definition::of(catalog::get_object(dimension.id));
        Strings levels;
        for (const char* level : top_levels) {
            levels.push_back(definition.housekeeping_name(level));
        }
        const auto found =
            std::find_if(dimension.hierarchies.begin(), dimension.hierarchies.end(), [&](const Hierarchy& hierarchy) {
                return hierarchy.levels.size() >= levels.size() &&
                       std::equal(levels.begin(), levels.end(), hierarchy.levels.begin());
            });
        if (found == dimension.hierarchies.end()) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     text("Mondrian needs a hierarchy of \"{}\" that starts with {} for ytd() or prior()",
                          dimension.role, join(levels)),
                     {.hint = "Add one to the date dimension, or list it in the cube's hierarchies."});
        }
        hierarchy_ = hierarchy_reference(dimension, found->name);
        year_level_ = hierarchy_ + "." + bracketed(levels.front());
    }

    String current() const { return hierarchy_ + ".CurrentMember"; }
    const String& year_level() const { return year_level_; }

    // 0 for the unknown day, and for no member.
    String year_of(const String& member) const { return text("Val(Ancestor({}, {}).Name)", member, year_level_); }

private:
    String hierarchy_;
    String year_level_;
};

} // namespace

String mdx_to_date(const Cube& cube, const DatePeriod& year, FunctionRef<String(const String& set)> over) {
    const Calendar calendar(cube.dimensions[year.dimension], {year.period == Period::fiscal_year ? "fiscal_year"
                                                              : year.period == Period::iso_year  ? "iso_year"
                                                                                                 : "year"});
    return text("IIf({} > 0, {}, NULL)", calendar.year_of(calendar.current()),
                over(text("PeriodsToDate({}, {})", calendar.year_level(), calendar.current())));
}

// Mondrian counts back by position, so each step is checked against the members' names, in case the calendar has a gap.
String mdx_prior(const Cube& cube, const DatePeriod& step, const String& measure) {
    const Calendar calendar(cube.dimensions[step.dimension], {"year", "quarter", "month", "date"});
    const String current = calendar.current();
    const auto is_before = [&](const String& member, int per_year, int lag) {
        const auto number = [&](const String& of) {
            return per_year == 1 ? calendar.year_of(of)
                                 : text("{} * {} + Val({}.Name)", per_year, calendar.year_of(of), of);
        };
        return text("{} + {} = {}", number(text("{}.Lag({})", member, lag)), lag, number(member));
    };
    String formula = "NULL";
    const auto add_level = [&](int ordinal, const String& condition, const String& member) {
        formula = text("IIf({}.Level.Ordinal = {}, IIf({}, 1 * ({}, {}), NULL), {})", current, ordinal, condition,
                       measure, member, formula);
    };
    if (step.period == Period::day) {
        const String day = current + ".PrevMember";
        add_level(4, text("{} > 0 AND {} > 0", calendar.year_of(current), calendar.year_of(day)), day);
        return formula;
    }
    const int months = step.period == Period::year ? 12 : step.period == Period::quarter ? 3 : 1;
    int ordinal = 0;
    for (const int length : {12, 3, 1}) {
        if (++ordinal; length <= months) {
            add_level(ordinal, is_before(current, 12 / length, months / length),
                      text("{}.Lag({})", current, months / length));
        }
    }
    const String day = text("Cousin({0}, {0}.Parent.Lag({1}))", current, months);
    add_level(
        4,
        text("{} AND Right({}.Name, 2) = Right({}.Name, 2)", is_before(current + ".Parent", 12, months), day, current),
        day);
    return formula;
}

} // namespace cdc::cube
