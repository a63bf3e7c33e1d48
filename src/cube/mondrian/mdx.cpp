#include "cube/mondrian/mdx.hpp"

#include "cube/definition/versions.hpp"

namespace cdc::cube {
namespace {

// The unique names of the members of one dimension. A real member's spells out where it is in the tree now. Calculated
// ones are all at the top, since Mondrian takes none below a member of a parent-child level.
class MemberNames {
public:
    MemberNames(const Cube& cube, const Calculations& calculations, int index)
        : calculations_(calculations), index_(index),
          dimension_(index == Calculations::measures ? mdx_measures : cube.dimensions[index].role) {
        if (index != Calculations::measures) {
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
        const Sql paths = sql(R"(
            SELECT {member}, {label},
                   ARRAY(SELECT {name} FROM unnest({path}) WITH ORDINALITY p (member, depth) ORDER BY depth)
            FROM {versions} d WHERE {member} = ANY ($1))",
                              {{"member", member},
                               {"label", label_of(dimension, tree, "d")},
                               {"name", exported_name(calculations_, index_, "p.member::text")},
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

    const Calculations& calculations_;
    int index_;
    String dimension_;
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
    for (int index = Calculations::measures; index < static_cast<int>(cube.dimensions.size()); ++index) {
        if (const FormulaIds ids = calculations.of_dimension(index); !ids.empty()) {
            const MemberNames names(cube, calculations, index);
            for (const std::size_t id : ids) {
                FormulaWriter(xml, calculations, names, id).write();
            }
        }
    }
}

} // namespace cdc::cube
