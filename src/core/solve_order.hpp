// The order in which a cube's formulas are applied. Formulas are known by their place in the solve order.
#pragma once

#include <optional>

#include "core/memory.hpp"

namespace cdc {

inline constexpr std::size_t max_solve_steps = 200;

using FormulaIds = Vector<std::size_t>;

struct FormulaUses {
    int dimension = 0;
    FormulaIds operands; // the formulas, all of that dimension, whose members it names
};

// Formulas of which each uses the next and the last uses the first; none if there is no cycle.
FormulaIds find_cycle(const Vector<FormulaUses>& formulas);

// Cuts `wanted`, and the formulas that they use, into steps. Those of a step share a dimension and use only what
// earlier steps made. Where two dimensions' formulas meet, the later one is applied last, so one that is used
// before its turn comes twice. Nothing if that takes more than max_solve_steps. There must be no cycle.
std::optional<Vector<FormulaIds>> solve_steps(const Vector<FormulaUses>& formulas, const FormulaIds& wanted);

} // namespace cdc
