#include "core/solve_order.hpp"

#include <algorithm>

namespace cdc {
namespace {

class CycleSearch {
public:
    explicit CycleSearch(const Vector<FormulaUses>& formulas)
        : formulas_(formulas), states_(formulas.size(), State::unseen) {}

    FormulaIds run() {
        for (std::size_t id = 0; id < formulas_.size() && !visit(id); ++id) {
        }
        return path_;
    }

private:
    enum class State { unseen, on_path, done };

    bool visit(std::size_t id) {
        if (states_[id] == State::on_path) {
            path_.erase(path_.begin(), std::find(path_.begin(), path_.end(), id));
            return true;
        }
        if (states_[id] == State::unseen) {
            states_[id] = State::on_path;
            path_.push_back(id);
            const FormulaIds& operands = formulas_[id].operands;
            if (std::any_of(operands.begin(), operands.end(), [&](std::size_t operand) { return visit(operand); })) {
                return true;
            }
            path_.pop_back();
            states_[id] = State::done;
        }
        return false;
    }

    const Vector<FormulaUses>& formulas_;
    Vector<State> states_;
    FormulaIds path_;
};

void add_with_operands(const Vector<FormulaUses>& formulas, std::size_t id, Set<std::size_t>& needed) {
    if (needed.insert(id).second) {
        for (const std::size_t operand : formulas[id].operands) {
            add_with_operands(formulas, operand, needed);
        }
    }
}

// Formulas of one dimension that follow each other. The formulas declared before the run are ready when it starts.
struct SolveRun {
    std::size_t first_formula;
    std::size_t first_step;
    Map<std::size_t, std::size_t> step_of = {};
};

std::size_t place(const Vector<FormulaUses>& formulas, std::size_t id, SolveRun& run, Vector<FormulaIds>& steps) {
    if (const auto placed = run.step_of.find(id); placed != run.step_of.end()) {
        return placed->second;
    }
    std::size_t step = run.first_step;
    for (const std::size_t operand : formulas[id].operands) {
        if (operand >= run.first_formula) {
            step = std::max(step, place(formulas, operand, run, steps) + 1);
        }
    }
    steps.resize(std::max(steps.size(), step + 1));
    steps[step].push_back(id);
    run.step_of.emplace(id, step);
    return step;
}

} // namespace

FormulaIds find_cycle(const Vector<FormulaUses>& formulas) {
    return CycleSearch(formulas).run();
}

std::optional<Vector<FormulaIds>> solve_steps(const Vector<FormulaUses>& formulas, const FormulaIds& wanted) {
    Set<std::size_t> needed;
    for (const std::size_t id : wanted) {
        add_with_operands(formulas, id, needed);
    }
    Vector<FormulaIds> steps;
    std::optional<SolveRun> run;
    for (const std::size_t id : needed) {
        if (!run || formulas[run->first_formula].dimension != formulas[id].dimension) {
            run.emplace(SolveRun{id, steps.size()});
        }
        place(formulas, id, *run, steps);
        if (steps.size() > max_solve_steps) {
            return std::nullopt;
        }
    }
    return steps;
}

} // namespace cdc
