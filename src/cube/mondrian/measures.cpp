#include "cube/mondrian/measures.hpp"

#include "cube/definition/versions.hpp"
#include "cube/mondrian/dimensions.hpp"
#include "cube/mondrian/time.hpp"

namespace cdc::cube {
namespace {

using Kind = Partial::Kind;

// If a measure is simply one of its partials, that partial comes first.
Vector<Partial> partials_behind(const Measure& measure) {
    const auto of = [&](Kind partial_kind) { return Partial{partial_kind, measure.column}; };
    switch (measure.aggregator) {
    case Aggregator::sum:
        return {of(Kind::sum)};
    case Aggregator::count:
    case Aggregator::distinct:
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
           measure.aggregator != Aggregator::distinct && !measure.is_derived() &&
           partials_behind(measure).front() == partial;
}

const char* aggregator_of(const Partial& partial) {
    return partial.kind == Kind::sum   ? "sum"
           : partial.kind == Kind::min ? "min"
           : partial.kind == Kind::max ? "max"
                                       : "count";
}

const char* function_of(const Partial& partial) {
    return partial.kind == Kind::min ? "Min" : partial.kind == Kind::max ? "Max" : "Sum";
}

// Combines the parts of a cell that are added (`plain`) and subtracted (`negated`), by a hidden dimension's members.
String over_signs(const Partial& partial, const String& dimension, const String& plain, const String& negated) {
    const bool is_count = partial.kind == Kind::facts || partial.kind == Kind::count;
    return text(
        R"({0}(Filter({1}.{2}.Members, {1}.CurrentMember.Name <> "0"), {3}))", function_of(partial),
        bracketed(dimension), bracketed(hidden_level),
        is_count ? plain
                 : text(R"(IIf({}.CurrentMember.Name = "1", 1 * {}, -1 * {}))", bracketed(dimension), plain, negated));
}

String is_at_all(const String& hierarchy) {
    return text("{0}.CurrentMember IS {0}.{1}", hierarchy, bracketed(all_member));
}

Strings hierarchies_of(const Dimension& dimension) {
    Strings references;
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        references.push_back(hierarchy_reference(dimension, exported_hierarchy(dimension, hierarchy)));
    }
    for (const String& attribute : exported_attributes(dimension)) {
        references.push_back(hierarchy_reference(dimension, attribute));
    }
    if (dimension.main_tree() == nullptr) {
        references.push_back(hierarchy_reference(dimension));
    }
    return references;
}

String is_left_out(const Dimension& dimension) {
    Strings conditions;
    for (const String& hierarchy : hierarchies_of(dimension)) {
        conditions.push_back(is_at_all(hierarchy));
    }
    return join(conditions, " AND ");
}

String in_total(const String& measure, const Dimension& dimension) {
    Strings members{measure};
    for (const String& hierarchy : hierarchies_of(dimension)) {
        members.push_back(hierarchy + "." + bracketed(all_member));
    }
    return text("({})", join(members));
}

String distinct_name(const String& counted) {
    return text("hdr__distinct {}", counted);
}

// The name of a hidden dimension whose member 1 has the facts that count in a dimension's total, with either sign.
String counted_dimension(const Dimension& dimension) {
    return text("hdr__counted {}", dimension.role);
}

// Writes a hidden measure, and returns the reference to it.
String hidden(Xml& xml, const String& name, const String& formula) {
    write_member(xml, {.name = name, .formula = formula});
    return measure_reference(name);
}

} // namespace

MondrianMeasures::MondrianMeasures(const Cube& cube, const Calculations& calculations) : cube_(cube) {
    std::copy_if(cube.measures.begin(), cube.measures.end(), std::back_inserter(shown_),
                 [&](const Measure& measure) { return !calculations.find(Calculations::measures, measure.name); });
    for (const Measure& measure : cube.measures) {
        if (!measure.counted.empty() && !contains(counted_, measure.counted)) {
            counted_.push_back(measure.counted);
        }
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

void MondrianMeasures::write_dimensions(Xml& xml) const {
    for (const Dimension& dimension : cube_.dimensions) {
        if (counted_.empty() || !dimension.is_signed()) {
            continue;
        }
        const QualifiedName table = pg::name_of(dimension.table);
        const Sql sign = column_of(Identifier{dimension.fact_column}, dimension.main_tree()->tree->sign);
        const auto hierarchy = [&] {
            xml.element("Table", {{"schema", table.schema}, {"name", table.name}, {"alias", dimension.fact_column}});
            xml.element("Level", {{"name", hidden_level}, {"type", "Integer"}, {"uniqueMembers", "true"}},
                        [&] { write_sql(xml, "KeyExpression", {}, "abs(coalesce(" + sign + ", 1))"); });
        };
        xml.element(
            "Dimension",
            {{"name", counted_dimension(dimension)}, {"foreignKey", dimension.fact_column}, {"visible", "false"}}, [&] {
                xml.element("Hierarchy", {{"hasAll", "true"}, {"primaryKey", dimension.key}}, hierarchy);
            });
    }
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
    const Sql fact = Identifier{pg::name_of(cube_.star.table).name};
    for (const String& counted : counted_) {
        const Dimension& dimension = cube_.dimensions[cube_.dimension_called(counted)];
        const Sql member = dimension.is_attribute
                               ? column_of(fact, counted)
                               : sql("(SELECT {member} FROM {table} hdr__member WHERE {key} = {fact_key})",
                                     {{"member", member_text(dimension, "hdr__member")},
                                      {"table", pg::name_of(dimension.table)},
                                      {"key", column_of("hdr__member", dimension.key)},
                                      {"fact_key", column_of(fact, dimension.fact_column)}});
        xml.element("Measure",
                    {{"name", distinct_name(counted)}, {"aggregator", "distinct-count"}, {"visible", "false"}},
                    [&] { write_sql(xml, "MeasureExpression", {}, member); });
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
        if (const String formula = formula_of(xml, measure, String("hdr__") + measure.name);
            formula != measure_reference(measure.name)) {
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

String MondrianMeasures::formula_of(Xml& xml, const Measure& measure, const String& name) const {
    const auto operand = [&](const Measure& inner, const char* suffix) {
        return hidden(xml, name + suffix, formula_of(xml, inner, name + suffix));
    };
    Measure inner = measure;
    if (measure.share_of) {
        inner.share_of.reset();
        const String part = operand(inner, " part");
        inner.frame = inner.frame.without(*measure.share_of);
        return mdx_quotient(part, in_total(operand(inner, " whole"), cube_.dimensions[*measure.share_of]));
    }
    if (!measure.frame.priors.empty()) {
        inner.frame.priors.erase(inner.frame.priors.begin());
        return mdx_prior(cube_, measure.frame.priors.front(), operand(inner, " prior"));
    }
    return measure.aggregator == Aggregator::distinct ? distinct_formula(xml, measure, name)
                                                      : aggregate_formula(measure);
}

// Mondrian can aggregate only the stored count over a set of dates, so that comes before the trees.
String MondrianMeasures::distinct_formula(Xml& xml, const Measure& measure, const String& name) const {
    String count = measure_reference(distinct_name(measure.counted));
    if (measure.frame.to_date) {
        count = hidden(xml, name + " ytd", mdx_to_date(cube_, *measure.frame.to_date, [&](const String& set) {
                           return text("Aggregate({}, {})", set, count);
                       }));
    }
    for (const Tree& tree : trees_) {
        const Dimension& dimension = *tree.dimension;
        const String reference = hierarchy_reference(dimension, exported_hierarchy(dimension, *tree.hierarchy));
        const String total = dimension.is_signed() && tree.hierarchy == dimension.main_tree()
                                 ? text("IIf({0}, 1 * ({1}, {2}.[1]), 1 * {1})", is_left_out(dimension), count,
                                        bracketed(counted_dimension(dimension)))
                                 : count;
        count = hidden(xml, text("{} {}", name, &tree - trees_.data() + 1),
                       text("IIf({}, 1 * {}, 1 * ({}, {}.CurrentMember.DataMember))", is_at_all(reference), total,
                            count, reference));
    }
    return count;
}

String MondrianMeasures::aggregate_formula(const Measure& measure) const {
    const Vector<Partial> partials = partials_behind(measure);
    const String first = measure_reference(rolled_name(partials.front(), trees_.size()));
    const String second = measure_reference(rolled_name(partials.back(), trees_.size()));
    const auto of_parts = [&](const String& value, const String& count) {
        return measure.aggregator == Aggregator::avg ? mdx_quotient(value, count) : value;
    };
    if (measure.aggregator == Aggregator::last) {
        const auto on_last = [&](const String& set, const String& value) {
            return text("Sum(Tail(Filter({}, NOT IsEmpty({})), 1), {})", set, second, value);
        };
        const String last = on_last(text("{}.{}.Members", bracketed(day_dimension), bracketed(hidden_level)), first);
        return !measure.frame.to_date
                   ? last
                   : mdx_to_date(cube_, *measure.frame.to_date, [&](const String& set) { return on_last(set, last); });
    }
    if (!measure.frame.to_date) {
        return of_parts(first, second);
    }
    return mdx_to_date(cube_, *measure.frame.to_date, [&](const String& set) {
        return of_parts(text("{}({}, {})", function_of(partials.front()), set, first),
                        text("Sum({}, {})", set, second));
    });
}

} // namespace cdc::cube
