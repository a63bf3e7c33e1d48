// The lines of cdc_explain.
#include "transform/algebra/evaluation.hpp"
#include "transform/algebra/tree.hpp"

namespace cdc::transform {
namespace {

// What a search costs where no index serves it.
Strings expenses_of(const algebra::Operator& part) {
    Strings expenses;
    for (const algebra::Lookup& lookup : part.lookups()) {
        const Strings causes = lookup.cause->input_labels();
        const Strings targets = lookup.target->input_labels();
        if (causes.empty() || targets.empty() || lookup.target->serves(lookup.search)) {
            continue;
        }
        const String expense = lookup.cause == lookup.target
                                   ? text("That reads all of {}, since no index can serve it.", join(targets, " and "))
                                   : text("A change of {} reads all of {}, since no index can serve it.",
                                          join(causes, " or "), join(targets, " and "));
        if (!contains(expenses, expense)) {
            expenses.push_back(expense);
        }
    }
    return expenses;
}

void add_lines(const algebra::Operator& part, std::size_t depth, Strings& lines) {
    check_stack_depth();
    if (const String title = part.title(); !title.empty()) {
        String& line = lines.emplace_back();
        line.append(2 * depth++, ' ');
        line += text("{}: {}.", title, part.upkeep());
        for (const String& expense : expenses_of(part)) {
            line += text(" {}", expense);
        }
    }
    for (const algebra::Operator* operand : part.operands) {
        add_lines(*operand, depth, lines);
    }
    for (const algebra::Subquery* subquery : part.subqueries) {
        add_lines(*subquery->rows, depth, lines);
    }
}

} // namespace

Strings explain(const ResolvedQuery& query) {
    Strings lines;
    add_lines(*algebra::translate(query, false).root, 0, lines);
    return lines;
}

} // namespace cdc::transform
