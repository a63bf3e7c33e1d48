#include "cube/mondrian/measures.hpp"

#include "cube/mondrian/dimensions.hpp"

namespace cdc::cube {
namespace {

using Kind = Partial::Kind;

// If a measure is simply one of them, that comes first.
Vector<Partial> partials_behind(const Measure& measure) {
    const auto of = [&](Kind partial_kind) { return Partial{partial_kind, measure.column}; };
    switch (measure.aggregator) {
    case Aggregator::sum:
        return {of(Kind::sum)};
    case Aggregator::count:
        return {of(measure.column.empty() ? Kind::facts : Kind::count)};
    case Aggregator::min:
        return {of(Kind::min), of(Kind::max)};
    case Aggregator::max:
        return {of(Kind::max), of(Kind::min)};
    case Aggregator::avg:
        return {of(Kind::sum), of(Kind::count)};
    default:
        return {of(Kind::sum), {Kind::facts}};
    }
}

bool is_simply(const Measure& measure, const Partial& partial) {
    return measure.aggregator != Aggregator::avg && measure.aggregator != Aggregator::last &&
           partials_behind(measure).front() == partial;
}

const char* aggregator_of(const Partial& partial) {
    return partial.kind == Kind::sum   ? "sum"
           : partial.kind == Kind::min ? "min"
           : partial.kind == Kind::max ? "max"
                                       : "count";
}

// Combines the parts of a cell that are added (`plain`) and subtracted (`negated`), by a hidden dimension's members.
String over_signs(const Partial& partial, const String& dimension, const String& plain, const String& negated) {
    const bool is_count = partial.kind == Kind::facts || partial.kind == Kind::count;
    return text(
        R"({0}(Filter({1}.{2}.Members, {1}.CurrentMember.Name <> "0"), {3}))",
        partial.kind == Kind::min   ? "Min"
        : partial.kind == Kind::max ? "Max"
                                    : "Sum",
        bracketed(dimension), bracketed(hidden_level),
        is_count ? plain
                 : text(R"(IIf({}.CurrentMember.Name = "1", 1 * {}, -1 * {}))", bracketed(dimension), plain, negated));
}

String is_at_all(const String& hierarchy) {
    return text("{0}.CurrentMember IS {0}.{1}", hierarchy, bracketed(all_member));
}

String is_left_out(const Dimension& dimension) {
    Strings conditions;
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        conditions.push_back(is_at_all(hierarchy_reference(dimension, exported_hierarchy(dimension, hierarchy))));
    }
    for (const String& attribute : exported_attributes(dimension)) {
        conditions.push_back(is_at_all(hierarchy_reference(dimension, attribute)));
    }
    return join(conditions, " AND ");
}

} // namespace

MondrianMeasures::MondrianMeasures(const Cube& cube, const Calculations& calculations) : cube_(cube) {
    std::copy_if(cube.measures.begin(), cube.measures.end(), std::back_inserter(shown_),
                 [&](const Measure& measure) { return !calculations.find(Calculations::measures, measure.name); });
    for (const Measure& measure : cube.measures) {
        for (const Partial& partial : partials_behind(measure)) {
            if (!contains(partials_, partial)) {
                partials_.push_back(partial);
            }
        }
    }
    for (const Dimension& dimension : cube.dimensions) {
        for (const Hierarchy& hierarchy : dimension.hierarchies) {
            if (hierarchy.tree) {
                trees_.push_back({&dimension, &hierarchy});
            }
        }
    }
}

String MondrianMeasures::stored_name(const Partial& partial) const {
    return contains(partials_, partial) ? rolled_name(partial, 0) : String();
}

String MondrianMeasures::rolled_name(const Partial& partial, std::size_t trees) const {
    const auto measure =
        std::find_if(shown_.begin(), shown_.end(), [&](const Measure& shown) { return is_simply(shown, partial); });
    if (trees == trees_.size() && measure != shown_.end()) {
        return measure->name;
    }
    return text("hdr__{} {}", trees, partial.name(cube_));
}

void MondrianMeasures::write_stored(Xml& xml) const {
    for (const Partial& partial : partials_) {
        const String name = stored_name(partial);
        xml.element("Measure",
                    {{"name", name},
                     {"column", partial.source.empty() ? cube_.dimensions.front().fact_column : partial.source},
                     {"aggregator", aggregator_of(partial)},
                     {"visible", cube_.stores_measure(name) ? "" : "false"}});
    }
}

void MondrianMeasures::write_calculated(Xml& xml) const {
    for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
        for (const Partial& partial : partials_) {
            const String name = rolled_name(partial, tree + 1);
            write_member(
                xml,
                {.name = name, .formula = rolled_formula(partial, tree), .is_visible = cube_.stores_measure(name)});
        }
    }
    for (const Measure& measure : shown_) {
        if (const String formula = formula_of(measure); formula != measure_reference(measure.name)) {
            write_member(xml, {.name = measure.name, .formula = formula, .is_visible = true});
        }
    }
}

String MondrianMeasures::rolled_formula(const Partial& partial, std::size_t tree) const {
    const Dimension& dimension = *trees_[tree].dimension;
    const Hierarchy& hierarchy = *trees_[tree].hierarchy;
    const String reference = hierarchy_reference(dimension, exported_hierarchy(dimension, hierarchy));
    const Partial opposite{partial.kind == Kind::min   ? Kind::max
                           : partial.kind == Kind::max ? Kind::min
                                                       : partial.kind,
                           partial.source};
    const String plain = measure_reference(rolled_name(partial, tree));
    const String negated = measure_reference(rolled_name(opposite, tree));
    const auto in_subtree = [&](const String& measure) {
        return text("({}, {}.CurrentMember.DataMember)", measure, reference);
    };

    String total = plain;
    String member = in_subtree(plain);
    if (!hierarchy.tree->signs.empty()) {
        member = over_signs(partial, sign_dimension(dimension, hierarchy), member, in_subtree(negated));
    }
    if (dimension.is_signed() && &hierarchy == dimension.main_tree()) {
        total = text("IIf({}, {}, 1 * {})", is_left_out(dimension),
                     over_signs(partial, total_dimension(dimension), plain, negated), plain);
    }
    return text("IIf({}, 1 * {}, 1 * {})", is_at_all(reference), total, member);
}

String MondrianMeasures::formula_of(const Measure& measure) const {
    const Vector<Partial> partials = partials_behind(measure);
    String first = measure_reference(rolled_name(partials.front(), trees_.size()));
    const String second = measure_reference(rolled_name(partials.back(), trees_.size()));
    if (is_simply(measure, partials.front())) {
        return first;
    }
    return measure.aggregator == Aggregator::avg
               ? mdx_quotient(first, second)
               : text("Sum(Tail(Filter({}.{}.Members, NOT IsEmpty({})), 1), {})", bracketed(day_dimension),
                      bracketed(hidden_level), second, first);
}

} // namespace cdc::cube
