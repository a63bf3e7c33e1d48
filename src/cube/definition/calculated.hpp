// A cube's calculated members, and their formulas parsed and linked.
#pragma once

#include "core/formula.hpp"
#include "core/solve_order.hpp"
#include "cube/definition/definition.hpp"

namespace cdc::cube {

inline constexpr std::size_t max_calculated_members = 1000;

struct CalculatedMember {
    String dimension;
    String member;
    String formula;
    std::optional<String> parent;

    String display() const { return text("member \"{}\" of dimension \"{}\"", member, dimension); }
    friend bool operator==(const CalculatedMember&, const CalculatedMember&) = default;
};

// In the order of their declaration.
Vector<CalculatedMember> read_calculated_members(ObjectId cube);

// The caller holds the cube's lock.
void write_calculated_members(ObjectId cube, const Vector<CalculatedMember>& members);

// An error that gives a place in a member's formula.
[[noreturn]] void refuse_formula(const CalculatedMember& member, std::size_t offset, int sqlstate,
                                 const String& problem);

// An error unless the members are well-formed together. Real members are not looked up: they come and go.
class Calculations {
public:
    // The dimension that the measures count as.
    static constexpr int measures = -1;

    Calculations(const Cube& cube, Vector<CalculatedMember> members);

    std::size_t size() const { return members_.size(); }
    const CalculatedMember& member(std::size_t id) const { return members_[id]; }
    const Formula& formula(std::size_t id) const { return formulas_[id]; }
    int dimension(std::size_t id) const { return uses_[id].dimension; }

    std::optional<std::size_t> find(int dimension, const String& member) const;
    FormulaIds of_dimension(int dimension) const;

    // The calculated members above one, from the top, and then itself.
    FormulaIds lineage(std::size_t id) const;

    Vector<FormulaIds> steps(const FormulaIds& wanted) const;

    // The members that some formulas name.
    Strings operands(const FormulaIds& ids) const;

private:
    void link(const Cube& cube, std::size_t id);
    void require_no_cycle() const;

    Vector<CalculatedMember> members_;
    Vector<Formula> formulas_;
    Vector<FormulaUses> uses_;
    Map<std::pair<int, String>, std::size_t> ids_;
};

// The number of a dimension as Calculations counts them; an error if there is none of that name.
int formula_dimension(const Cube& cube, const String& written);

} // namespace cdc::cube
