#include "transform/query/dependent_columns.hpp"

#include "pg/error.hpp"
#include "transform/query/images.hpp"

namespace cdc::transform {
namespace {

using namespace tree;

// Whether an expression has a column that can't be grouped by, and can be computed before grouping.
bool hides_unorderable_column(Node* expression) {
    bool has_column = false;
    bool is_plain = true;
    walk(expression, [&](Node* each) {
        has_column |= IsA(each, Var) && !is_orderable(exprType(each));
        is_plain &= !IsA(each, Aggref) && !IsA(each, WindowFunc) && !IsA(each, SubLink) && !IsA(each, GroupingFunc);
        return true;
    });
    return has_column && is_plain && !expression_returns_set(expression);
}

// A column without an ordering is grouped by way of the expression that it is in, or else of its text.
void complete_groups(Query* query) {
    const Nodes groups = expressions_of(query->groupClause, query->targetList);
    Nodes added;
    const auto complete = [&](Node* each) -> Node* {
        if (IsA(each, Aggref) || std::ranges::any_of(groups, [&](Node* group) { return equal(group, each); })) {
            return each;
        }
        if (IsA(each, SubLink)) {
            for_each_column(castNode(SubLink, each)->subselect, 1, [&](Var* column) {
                added.push_back(node(copy(column)));
                castNode(Var, added.back())->varlevelsup = 0;
            });
        } else if (IsA(each, Var) && castNode(Var, each)->varlevelsup == 0) {
            const bool as_it_is = is_orderable(exprType(each)) || exprType(each) == RECORDOID;
            added.push_back(as_it_is ? each : cast_by_text(each, TEXTOID));
            return as_it_is ? each : cast_by_text(added.back(), exprType(each));
        } else if ((IsA(each, FuncExpr) || IsA(each, OpExpr)) && is_orderable(exprType(each)) &&
                   hides_unorderable_column(each)) {
            added.push_back(each);
            return each;
        }
        return nullptr;
    };
    query->targetList = castNode(List, replaced(node(query->targetList), complete));
    query->havingQual = replaced(query->havingQual, complete);
    if (!added.empty() && query->groupingSets != NIL) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, "a transform's grouping sets cannot rely on a primary key",
                 {.hint = "List each column that the query uses outside an aggregate in GROUP BY."});
    }
    for (Node* group : added) {
        add_clause(query->groupClause, query->targetList, group);
    }
}

} // namespace

void group_by_dependent_columns(Query* query) {
    for_each_level({query}, [](const Level& level) {
        if (level.query->constraintDeps != NIL && level.query->groupClause != NIL) {
            complete_groups(level.query);
        }
    });
}

} // namespace cdc::transform
