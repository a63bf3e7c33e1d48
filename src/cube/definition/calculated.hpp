// A cube's calculated members, and their formulas parsed and linked.
#pragma once

#include "core/formula.hpp"
#include "core/solve_order.hpp"
#include "cube/definition/axis.hpp"

namespace cdc::cube {

inline constexpr std::size_t max_calculated_members = 1000;

struct CalculatedMember {
    String dimension; // a role, `measures`, or a level or attribute as an axis names it
    String member;
    String formula;
    std::optional<String> parent;
    std::optional<int32> solve_order = {}; // every stored member has one

    String display() const { return text("member \"{}\" of dimension \"{}\"", member, dimension); }
    friend bool operator==(const CalculatedMember&, const CalculatedMember&) = default;
};

// In the order in which they are solved.
Vector<CalculatedMember> read_calculated_members(ObjectId cube);

// The caller holds the cube's lock.
void write_calculated_members(ObjectId cube, const Vector<CalculatedMember>& members);

// An error that gives a place in a member's formula.
[[noreturn]] void refuse_formula(const CalculatedMember& member, std::size_t offset, int sqlstate,
                                 const String& problem);

// An error unless the members are well-formed together. Real members are not looked up: they come and go.
//
// A level or an attribute that has members of its own counts as a dimension, with a number past those of the cube's.
class Calculations {
public:
    // The dimension that the measures count as.
    static constexpr int measures = -1;

    Calculations(const Cube& cube, Vector<CalculatedMember> members);

    std::size_t size() const { return members_.size(); }
    const CalculatedMember& member(std::size_t id) const { return members_[id]; }
    const Formula& formula(std::size_t id) const { return formulas_[id]; }
    int dimension(std::size_t id) const { return uses_[id].dimension; }

    // The level or attribute that counts as a dimension; null for the cube's own, and for the measures.
    const Axis* level(int dimension) const;
    std::optional<int> find_level(const Axis& axis) const;

    // The numbers of the dimensions that have formulas, in order.
    Set<int> dimensions() const;

    // The slice that an operand stands for if the operand names a level, an attribute or a hierarchy of its formula's
    // dimension. Null for an operand that names a member.
    const Slice* slice_of(const String& operand) const;

    std::optional<std::size_t> find(int dimension, const String& member) const;
    FormulaIds of_dimension(int dimension) const;

    // The calculated members above member `id`, from the top, and then `id` itself.
    FormulaIds lineage(std::size_t id) const;

    Vector<FormulaIds> steps(const FormulaIds& wanted) const;

    // The members that some formulas name.
    Strings operands(const FormulaIds& ids) const;

private:
    int add_dimension(const Cube& cube, const String& written);
    void link(const Cube& cube, std::size_t id);
    void link_slice(const Cube& cube, std::size_t id, Term& term);
    void require_no_cycle() const;

    Vector<CalculatedMember> members_;
    Vector<Formula> formulas_;
    Vector<FormulaUses> uses_;
    Map<std::pair<int, String>, std::size_t> ids_;
    Map<int, Axis> levels_;
    Map<String, Slice> slices_;
};

// The name under which a calculated member's dimension, level or attribute is stored. An error for a hierarchy, which
// can have no calculated members.
String formula_dimension(const Cube& cube, const String& written);

} // namespace cdc::cube
