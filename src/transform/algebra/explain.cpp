// The lines of cdc_explain.
#include "transform/algebra/evaluation.hpp"
#include "transform/algebra/tree.hpp"

namespace cdc::transform {
namespace {

// What a search costs where no index serves it, or where it finds rows that are computed from many.
String expense_of(const algebra::Lookup& lookup) {
    const String causes = join(lookup.cause->input_labels(), " or ");
    const String targets = join(lookup.target->input_labels(), " and ");
    const bool is_served = lookup.target->serves(lookup.search);
    if (causes.empty() || targets.empty()) {
        return {};
    }
    if (lookup.cause == lookup.target) {
        return is_served ? String() : text("That reads all of {}.", targets);
    }
    if (!is_served) {
        return text("A change of {} can read all of {}, since no index serves the search.", causes, targets);
    }
    return lookup.target->has_partitions ? text("A change of {} can compute its groups of {} again.", causes, targets)
                                         : String();
}

// A part that several others use is described once.
void add_lines(const algebra::Operator& part, std::size_t depth, Set<const algebra::Operator*>& seen, Strings& lines) {
    check_stack_depth();
    if (!seen.insert(&part).second) {
        return;
    }
    if (const String title = part.title(); !title.empty() && part.is_kept()) {
        Strings sentences{text("{}: {}.", title, part.maintenance())};
        for (const algebra::Lookup& lookup : part.lookups()) {
            if (const String expense = expense_of(lookup); !expense.empty() && !contains(sentences, expense)) {
                sentences.push_back(expense);
            }
        }
        lines.emplace_back().append(2 * depth++, ' ');
        lines.back() += join(sentences, " ");
    }
    for (const algebra::Operator* operand : part.operands) {
        add_lines(*operand, depth, seen, lines);
    }
    for (const algebra::Subquery* subquery : part.subqueries) {
        add_lines(*subquery->rows, depth, seen, lines);
    }
}

} // namespace

Strings explain(const ResolvedQuery& query) {
    Strings lines;
    Set<const algebra::Operator*> seen;
    add_lines(*algebra::translate(query, false).root, 0, seen, lines);
    return lines;
}

} // namespace cdc::transform
