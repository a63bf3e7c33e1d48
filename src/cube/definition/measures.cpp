#include "cube/definition/measures.hpp"

#include "cube/definition/definition.hpp"
#include "cube/definition/measure_syntax.hpp"
#include "pg/error.hpp"

namespace cdc::cube {
namespace {

constexpr std::size_t max_measures = 250;
constexpr std::size_t max_priors = 12;

// In the order of Period.
constexpr std::array period_names{"year", "quarter", "month", "day", "fiscal_year", "iso_year"};

bool is_number(Oid type) {
    return contains(std::array<Oid, 7>{INT2OID, INT4OID, INT8OID, NUMERICOID, FLOAT4OID, FLOAT8OID, MONEYOID}, type);
}

Oid type_in_fact(const model::Star& star, const String& column) {
    return getBaseType(get_atttype(star.table, get_attnum(star.table, column.c_str())));
}

Measure of_column(const Cube& cube, Aggregator aggregator, const String& column) {
    const model::Star& star = cube.star;
    if (column.empty()) {
        return {{}, aggregator};
    }
    if (!contains(star.measures, column)) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no measure \"{}\"", cube.fact.display(), column),
                 {.hint = star.measures.empty() ? String() : text("Its measures are {}.", join(star.measures))});
    }
    const Oid type = type_in_fact(star, column);
    if (aggregator != Aggregator::count && !is_number(type)) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 text("measure \"{}\" is of type {}, which a cube can only count", column, format_type_be(type)));
    }
    return {{}, aggregator, column, type == FLOAT4OID || type == FLOAT8OID};
}

Measure distinct_count(const Cube& cube, const String& counted) {
    if (!contains(cube.roles(), counted)) {
        if (std::any_of(cube.star.dimensions.begin(), cube.star.dimensions.end(),
                        [&](const model::StarDimension& dimension) { return dimension.role == counted; })) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT, text("cannot count \"{}\", which the cube leaves out", counted),
                     {.hint = "List it in dimensions."});
        }
        if (get_attnum(cube.star.table, counted.c_str()) <= 0) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no role or column \"{}\"", cube.fact.display(), counted),
                     {.hint = text("The cube's dimensions are {}.", join(cube.roles()))});
        }
    }
    return {.name = {}, .aggregator = Aggregator::distinct, .counted = counted};
}

[[noreturn]] void refuse(const Measure& measure, const String& problem, const String& hint = {}) {
    pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, text("measure \"{}\" {}", measure.name, problem), {.hint = hint});
}

// Without a role, the cube's first date dimension is meant.
DatePeriod period_of(const Cube& cube, const Measure& measure, const WrittenMeasure::Call& call,
                     std::initializer_list<Period> allowed) {
    const auto first = std::find_if(cube.dimensions.begin(), cube.dimensions.end(),
                                    [](const Dimension& dimension) { return dimension.is_date; });
    if (first == cube.dimensions.end()) {
        refuse(measure, "needs a date dimension, but the cube has none");
    }
    const std::size_t index = cube.dimension_called(call.role.empty() ? first->role : call.role);
    if (!cube.dimensions[index].is_date) {
        refuse(measure, text("needs a date dimension, but \"{}\" is not one", call.role));
    }
    Strings names;
    for (const Period period : allowed) {
        names.emplace_back(period_names.at(static_cast<std::size_t>(period)));
        if (call.period.empty() || call.period == names.back()) {
            return {index, period};
        }
    }
    refuse(measure, text("cannot take {}() by \"{}\"", call.function, call.period),
           text("The periods are {}.", join(names)));
}

void take_to_date(const Cube& cube, const WrittenMeasure::Call& call, Measure& measure) {
    const DatePeriod year = period_of(cube, measure, call, {Period::year, Period::fiscal_year, Period::iso_year});
    if (measure.share_of) {
        refuse(measure, "takes ytd() of a share, which doesn't add up", "Write share(ytd(measure), role).");
    }
    if (measure.frame.to_date) {
        refuse(measure, "takes ytd() twice");
    }
    // Only a step of a whole year leaves the start of the year where it is.
    for (const DatePeriod& prior : measure.frame.priors) {
        if (prior.dimension == year.dimension && prior.period != Period::year) {
            refuse(measure, "takes ytd() of a prior() of less than a year", "Write prior(ytd(measure), period).");
        }
    }
    measure.frame.to_date = year;
}

void take_prior(const Cube& cube, const WrittenMeasure::Call& call, Measure& measure) {
    Vector<DatePeriod>& priors = measure.frame.priors;
    if (priors.size() == max_priors) {
        refuse(measure, text("takes prior() more than {} times", max_priors));
    }
    priors.insert(priors.begin(),
                  period_of(cube, measure, call, {Period::year, Period::quarter, Period::month, Period::day}));
}

void take_share(const Cube& cube, const WrittenMeasure::Call& call, Measure& measure) {
    const std::size_t dimension = cube.dimension_called(call.role);
    if (measure.share_of) {
        refuse(measure, "takes share() twice");
    }
    if (measure.frame.moves(dimension)) {
        refuse(measure, text("takes a share of the total over \"{}\", where ytd() and prior() are empty", call.role));
    }
    measure.share_of = dimension;
}

// `users` are the measures that are being resolved in terms of this one.
Measure resolve(const Cube& cube, const Vector<WrittenMeasure>& all, const WrittenMeasure& written, Strings users) {
    if (contains(users, written.name)) {
        refuse({written.name}, "is defined in terms of itself");
    }
    users.push_back(written.name);
    const auto other = std::find_if(all.begin(), all.end(), [&](const WrittenMeasure& candidate) {
        return candidate.name == written.operand && &candidate != &written;
    });
    Measure measure = written.aggregator == Aggregator::distinct ? distinct_count(cube, written.operand)
                      : written.aggregator || written.calls.empty() || other == all.end()
                          ? of_column(cube, written.aggregator.value_or(Aggregator::sum), written.operand)
                          : resolve(cube, all, *other, std::move(users));
    measure.name = written.name;
    for (const WrittenMeasure::Call& call : written.calls) {
        (call.function == "ytd"     ? take_to_date
         : call.function == "prior" ? take_prior
                                    : take_share)(cube, call, measure);
    }
    return measure;
}

} // namespace

bool TimeFrame::moves(std::size_t dimension) const {
    return without(dimension) != *this;
}

TimeFrame TimeFrame::without(std::size_t dimension) const {
    TimeFrame rest{{}, to_date && to_date->dimension != dimension ? to_date : std::nullopt};
    std::copy_if(priors.begin(), priors.end(), std::back_inserter(rest.priors),
                 [&](const DatePeriod& prior) { return prior.dimension != dimension; });
    return rest;
}

Vector<Measure> choose_measures(const Cube& cube) {
    const model::Star& star = cube.star;
    Strings listed = cube.declaration.measures.value_or(Strings());
    if (!cube.declaration.measures) {
        std::copy_if(star.measures.begin(), star.measures.end(), std::back_inserter(listed),
                     [&](const String& column) { return is_number(type_in_fact(star, column)); });
    }
    if (listed.empty() || listed.size() > max_measures) {
        pg::fail(listed.empty() ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a cube must have from 1 to {} measures, not {}", max_measures, listed.size()),
                 {.hint = listed.empty() ? "To count facts, pass measures => ARRAY['count(*) AS facts']." : ""});
    }
    Vector<WrittenMeasure> all;
    Set<String> names;
    for (const String& written : listed) {
        all.push_back(contains(star.measures, written) ? WrittenMeasure{written, std::nullopt, written}
                                                       : parse_measure(written));
        if (!names.insert(all.back().name).second) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("two measures are called \"{}\"", all.back().name));
        }
    }
    Vector<Measure> measures;
    for (const WrittenMeasure& written : all) {
        measures.push_back(resolve(cube, all, written, {}));
    }
    return measures;
}

} // namespace cdc::cube
