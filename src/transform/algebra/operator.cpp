#include "transform/algebra/operator.hpp"

#include "pg/error.hpp"

namespace cdc::transform::algebra {
namespace {

// A WITH query counts each time that it is used, and each side of a full join twice.
constexpr int64 most_operators = 2000;

void visit_once(Operator* each, Set<const Operator*>& seen, FunctionRef<void(Operator&)> visit) {
    check_stack_depth();
    if (seen.insert(each).second) {
        for (Operator* operand : each->operands) {
            visit_once(operand, seen, visit);
        }
        for (const Subquery* subquery : each->subqueries) {
            visit_once(subquery->rows, seen, visit);
        }
        visit(*each);
    }
}

void require_modest(int64 size) {
    if (size > most_operators) {
        pg::fail(ERRCODE_STATEMENT_TOO_COMPLEX, text("the query has over {} steps", most_operators),
                 {.detail = "A view or a WITH query counts each time that it is used.",
                  .hint = "Make a part of it a transform of its own."});
    }
}

} // namespace

Search Search::within(const Attributes& attributes) const {
    return {equal & attributes, range && attributes.contains(*range) ? range : std::nullopt, makes_indexes};
}

Lookup lookup_by(const Operator* cause, const Operator* target, const Conditions& conditions) {
    Search search;
    for (const Condition& each : conditions) {
        if (each.null_value != nullptr && each.null_value->attribute &&
            target->available.contains(*each.null_value->attribute)) {
            search.equal.insert(*each.null_value->attribute);
        }
        for (const auto& [own, other] : {std::pair{each.left, each.right}, {each.right, each.left}}) {
            if (own == nullptr || !own->attribute || !target->available.contains(*own->attribute) ||
                other->reads.empty() || !(other->reads & target->available).empty()) {
                continue;
            }
            if (each.is_equality) {
                search.equal.insert(*own->attribute);
            } else if (!search.range) {
                search.range = own->attribute;
            }
        }
    }
    return {cause, target, search};
}

Operator::Operator(Vector<Operator*> its_operands) : operands(std::move(its_operands)) {
    for (const Operator* operand : operands) {
        available = available | operand->available;
        identity = identity | operand->identity;
        not_null = not_null | operand->not_null;
        outer = outer | operand->outer;
        can_fail |= operand->can_fail;
        is_flat &= operand->is_flat;
        has_partitions |= operand->has_partitions;
        tells_changes &= operand->tells_changes;
        size += operand->size;
        input_rows += operand->input_rows;
    }
    operand_attributes_ = available;
    require_modest(size);
}

void Operator::use(const Term* term) {
    outer = outer | (term->reads - operand_attributes_);
    can_fail |= term->can_fail;
    for (const Subquery* subquery : term->subqueries) {
        if (!contains(subqueries, subquery)) {
            subqueries.push_back(subquery);
            size += subquery->rows->size;
        }
    }
    require_modest(size);
}

void Operator::use(const Conditions& conditions) {
    for (const Condition& condition : conditions) {
        use(condition.test);
    }
}

void Operator::require(const Attributes& attributes) {
    check_stack_depth();
    const Attributes more = (attributes & available) | identity;
    if (std::exchange(is_required_, true) && is_within(more, wanted)) {
        return;
    }
    wanted = wanted | more;
    const Attributes needed = wanted | needs();
    for (Operator* operand : operands) {
        operand->require(needed);
    }
    for (const Subquery* subquery : subqueries) {
        subquery->rows->require(subquery->output ? Attributes{*subquery->output} : Attributes());
    }
}

Strings Operator::input_labels() const {
    check_stack_depth();
    Strings labels;
    for (const Operator* operand : operands) {
        for (const String& label : operand->input_labels()) {
            if (!contains(labels, label)) {
                labels.push_back(label);
            }
        }
    }
    return labels;
}

void for_each_operator(Operator* root, FunctionRef<void(Operator&)> visit) {
    Set<const Operator*> seen;
    visit_once(root, seen, visit);
}

} // namespace cdc::transform::algebra
