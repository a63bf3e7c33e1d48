#include "cube/mondrian/mdx.hpp"

#include "cube/definition/versions.hpp"
#include "cube/mondrian/dimensions.hpp"
#include "cube/query/conditions.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"

namespace cdc::cube {
namespace {

// The hierarchy that has an axis's members, as its unique name without the brackets.
String hierarchy_of(const Cube& cube, const Axis& axis) {
    const Dimension& dimension = cube.dimensions[axis.dimension];
    if (dimension.is_attribute) {
        return dimension.role;
    }
    if (axis.kind != Axis::Kind::column) {
        const String name = exported_hierarchy(dimension, *axis.hierarchy);
        return name.empty() ? dimension.role : dimension.role + "." + name;
    }
    if (!contains(exported_attributes(dimension), axis.column)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 text("cannot export a formula on \"{}\", which is no hierarchy in Mondrian", axis.name),
                 {.hint = "Name the dimension's members by their keys."});
    }
    return dimension.role + "." + axis.column;
}

// The unique name of the one member in a slice; nothing if the dimension lacks it.
std::optional<String> sliced_name(const Cube& cube, const Slice& slice) {
    const Dimension& dimension = cube.dimensions[slice.axis.dimension];
    const Hierarchy* hierarchy = slice.axis.hierarchy;
    String name = bracketed(hierarchy_of(cube, slice.axis));
    Sql steps;
    Sql match;
    if (slice.axis.kind == Axis::Kind::column) {
        steps = "ARRAY[" + as_text(column_of("d", slice.axis.column), dimension.type_of(slice.axis.column).type) + "]";
        match = matches_column(dimension, slice);
    } else if (slice.axis.kind == Axis::Kind::levels) {
        const auto step = [&](const String& level) {
            return "coalesce(" + as_text(column_of("d", level), dimension.type_of(level).type) +
                   " COLLATE \"default\", '#null')";
        };
        steps = sql("(ARRAY[{steps}])[1:{depth}]", {{"steps", join_each(hierarchy->levels, step)},
                                                    {"depth", level_values(*hierarchy, slice.values.front()).size()}});
        match = matches_levels(dimension, slice, {});
    } else {
        steps = pg::cast_plainly(path_of(dimension, *hierarchy, "d"), dimension.type_of(hierarchy->tree->path),
                                 {TEXTARRAYOID});
        match = matches(member_text(dimension, "d"), slice, TEXTOID);
    }
    for (const pg::Row& row :
         pg::query(sql("SELECT {steps} FROM {versions} d WHERE {match} LIMIT 1",
                       {{"steps", steps},
                        {"versions", slice.axis.kind == Axis::Kind::members ? latest_versions(dimension)
                                                                            : Sql(pg::name_of(dimension.table))},
                        {"match", match}}),
                   {}, {.see = pg::See::active})) {
        for (const String& step : row.get<Strings>(0)) {
            name += String(".") + bracketed(step);
        }
        return name;
    }
    return std::nullopt;
}

// The cell of a dimension's total that is in a slice. A query's own member of the slice's hierarchy narrows that cell,
// where a plain tuple would take its place.
String sliced_cell(const Cube& cube, const Slice& slice) {
    const std::optional<String> name = sliced_name(cube, slice);
    const String own = hierarchy_reference(cube.dimensions[slice.axis.dimension]);
    const String other = bracketed(hierarchy_of(cube, slice.axis));
    if (!name || other == own) {
        return name.value_or("NULL");
    }
    return text("IIf(Count(Intersect(Ascendants({2}), {{{1}.CurrentMember}})) > 0, 1 * ({0}.{3}, {2}), "
                "IIf(Count(Intersect(Ascendants({1}.CurrentMember), {{{2}}})) > 0, 1 * {0}.{3}, NULL))",
                own, other, *name, bracketed(all_member));
}

// The unique names of the members of one dimension. A real member's name is its present path in the tree. Calculated
// members are all at the top, since Mondrian takes none below a member of a parent-child level.
class MemberNames {
public:
    MemberNames(const Cube& cube, const Calculations& calculations, int index)
        : cube_(cube), calculations_(calculations), index_(index), level_(calculations.level(index)) {
        if (level_ != nullptr) {
            dimension_ = hierarchy_of(cube, *level_);
        } else if (index != Calculations::measures) {
            dimension_ = cube.dimensions[index].role;
            look_up(cube.dimensions[index]);
        }
    }

    const String& dimension() const { return dimension_; }
    String at_top(const String& name) const { return bracketed(dimension_) + "." + bracketed(name); }

    // A member that the dimension lacks is empty.
    String of(const String& member) const {
        if (index_ == Calculations::measures || calculations_.find(index_, member)) {
            return at_top(member);
        }
        if (level_ != nullptr) {
            return sliced_name(cube_, {*level_, {member}}).value_or("NULL");
        }
        if (const Slice* slice = calculations_.slice_of(member)) {
            return sliced_cell(cube_, *slice);
        }
        const auto found = real_.find(member);
        return found == real_.end() ? "NULL" : found->second.unique_name;
    }

    String label_of_real(const String& member) const {
        const auto found = real_.find(member);
        return found == real_.end() ? String() : found->second.label;
    }

private:
    struct Real {
        String unique_name;
        String label;
    };

    void look_up(const Dimension& dimension) {
        const FormulaIds ids = calculations_.of_dimension(index_);
        Strings keys = calculations_.operands(ids);
        for (const std::size_t id : ids) {
            keys.push_back(calculations_.member(id).member);
        }
        const Hierarchy* tree = dimension.main_tree();
        const Sql member = member_text(dimension, "d");
        const Sql element = tree != nullptr ? path_element_text(dimension, *tree, "p.member") : Sql("p.member");
        const Sql paths = sql(R"(
            SELECT {member}, {label},
                   ARRAY(SELECT {name} FROM unnest({path}) WITH ORDINALITY p (member, depth) ORDER BY depth)
            FROM {versions} d WHERE {member} = ANY ($1))",
                              {{"member", member},
                               {"label", label_of(dimension, tree, "d")},
                               {"name", exported_name(calculations_, index_, element)},
                               {"path", tree != nullptr ? path_of(dimension, *tree, "d") : "ARRAY[" + member + "]"},
                               {"versions", latest_versions(dimension)}});
        for (const pg::Row& row : pg::query(paths, {keys}, {.see = pg::See::active})) {
            String name = bracketed(dimension_);
            for (const String& step : row.get<Strings>(2)) {
                name += String(".") + bracketed(step);
            }
            real_.emplace(row.get<String>(0), Real{name, row.get<String>(1)});
        }
    }

    const Cube& cube_;
    const Calculations& calculations_;
    int index_;
    const Axis* level_;
    String dimension_ = mdx_measures;
    Map<String, Real> real_;
};

class FormulaWriter {
public:
    FormulaWriter(Xml& xml, const Calculations& calculations, const MemberNames& names, std::size_t id)
        : xml_(xml), names_(names),
          formula_(calculations.formula(id)), member_{.name = calculations.member(id).member,
                                                      .formula = {},
                                                      .dimension = names.dimension(),
                                                      .caption = names.label_of_real(calculations.member(id).member),
                                                      .solve_order = id + 1,
                                                      .is_visible = true} {}

    void write() {
        member_.formula = expression(formula_.root());
        write_member(xml_, member_);
    }

private:
    String expression(const Term& term) {
        if (term.kind == Term::Kind::number) {
            return pg::to_text(NUMERICOID, pg::from_text(NUMERICOID, term.text));
        }
        if (term.kind == Term::Kind::member) {
            return names_.of(term.text);
        }
        String result;
        for (const Term::Operand& operand : term.operands) {
            const Term& inner = formula_.terms[operand.term];
            if (term.kind == Term::Kind::product && operand.is_inverse) {
                result = mdx_quotient(result, divisor(inner));
            } else {
                const char* sign = operand.is_inverse ? " - " : term.kind == Term::Kind::sum ? " + " : " * ";
                result += String(!result.empty() ? sign : operand.is_inverse ? "-" : "") + expression(inner);
            }
        }
        return String("(") + result + ")";
    }

    // A divisor is written twice, so a compound one becomes a hidden member, lest nesting double the text.
    String divisor(const Term& term) {
        String value = expression(term);
        if (term.operands.empty()) {
            return value;
        }
        const MdxMember hidden{
            text("{} (divisor {})", member_.name, ++divisors_), value, member_.dimension, {}, member_.solve_order};
        write_member(xml_, hidden);
        return names_.at_top(hidden.name);
    }

    Xml& xml_;
    const MemberNames& names_;
    const Formula& formula_;
    MdxMember member_;
    int divisors_ = 0;
};

} // namespace

String bracketed(StringView name) {
    String result = "[";
    for (const char character : name) {
        result.append(character == ']' ? 2 : 1, character);
    }
    return result + "]";
}

String measure_reference(StringView name) {
    return String("[Measures].") + bracketed(name);
}

String hierarchy_reference(const Dimension& dimension, const String& hierarchy) {
    return bracketed(hierarchy.empty() ? dimension.role : dimension.role + "." + hierarchy);
}

Sql exported_name(const Calculations& calculations, int dimension, const Sql& member) {
    Strings calculated;
    for (const std::size_t id : calculations.of_dimension(dimension)) {
        calculated.push_back(calculations.member(id).member);
    }
    return sql(calculated.empty() ? "coalesce({member}, '#unknown')"
                                  : "coalesce({member}, '#unknown') || "
                                    "CASE WHEN {member} = ANY ({calculated}) THEN ' (facts)' ELSE '' END",
               {{"member", member}, {"calculated", array_of(calculated)}});
}

void write_member(Xml& xml, const MdxMember& member) {
    xml.element("CalculatedMember",
                {{"name", member.name},
                 {"dimension", member.dimension == mdx_measures ? mdx_measures : ""},
                 {"hierarchy", member.dimension == mdx_measures ? String() : bracketed(member.dimension)},
                 {"caption", member.caption},
                 {"visible", member.is_visible ? "" : "false"}},
                [&] {
                    xml.text_element("Formula", {}, member.formula);
                    xml.element("CalculatedMemberProperty",
                                {{"name", "SOLVE_ORDER"}, {"value", text("{}", member.solve_order)}});
                });
}

String mdx_quotient(const String& dividend, const String& divisor) {
    return text("IIf(CoalesceEmpty({1}, 0) = 0, NULL, {0} / {1})", dividend, divisor);
}

void write_formulas(Xml& xml, const Cube& cube, const Calculations& calculations) {
    for (const int index : calculations.dimensions()) {
        const MemberNames names(cube, calculations, index);
        for (const std::size_t id : calculations.of_dimension(index)) {
            FormulaWriter(xml, calculations, names, id).write();
        }
    }
}

} // namespace cdc::cube
