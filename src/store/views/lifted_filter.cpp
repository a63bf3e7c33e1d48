#include "store/views/lifted_filter.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace cdc::store {
namespace {

// Whether each row of a query comes from one row of its FROM clause or of its branches, whatever the others are.
bool is_row_by_row(const Query* query) {
    return query->commandType == CMD_SELECT && !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
           query->groupClause == NIL && query->groupingSets == NIL && query->havingQual == nullptr &&
           query->distinctClause == NIL && query->sortClause == NIL && query->limitCount == nullptr &&
           query->limitOffset == nullptr && query->rowMarks == NIL && query->cteList == NIL;
}

// The entry of a subquery that works row by row; null for any other node.
RangeTblEntry* plain_subquery(const Query* query, void* reference) {
    RangeTblEntry* entry = reference != nullptr && IsA(reference, RangeTblRef)
                               ? rt_fetch(static_cast<RangeTblRef*>(reference)->rtindex, query->rtable)
                               : nullptr;
    return entry != nullptr && entry->rtekind == RTE_SUBQUERY && !entry->security_barrier &&
                   is_row_by_row(entry->subquery)
               ? entry
               : nullptr;
}

void* first_item(const Query* query) {
    return query->jointree->fromlist == NIL ? nullptr : linitial(query->jointree->fromlist);
}

TargetEntry* last_target(const Query* query) {
    return static_cast<TargetEntry*>(llast(query->targetList));
}

bool ends_with_true(const RangeTblEntry* branch) {
    if (branch == nullptr || branch->subquery->targetList == NIL) {
        return false;
    }
    const auto* value = reinterpret_cast<const Const*>(last_target(branch->subquery)->expr);
    return IsA(value, Const) && value->consttype == BOOLOID && !value->constisnull && DatumGetBool(value->constvalue);
}

// A whole row would show the column that is added.
bool has_only_plain_targets(const Query* query) {
    for (int i = 0; i < list_length(query->targetList); ++i) {
        const auto* column = reinterpret_cast<Var*>(static_cast<TargetEntry*>(list_nth(query->targetList, i))->expr);
        if (!IsA(column, Const) && !(IsA(column, Var) && column->varattno > 0)) {
            return false;
        }
    }
    return true;
}

Var* last_column(void* reference, const Query* subquery) {
    return makeVarFromTargetEntry(static_cast<RangeTblRef*>(reference)->rtindex, last_target(subquery));
}

} // namespace

// Both branches end with a column that is true. In the first it becomes the view's condition, which the query then
// tests.
void lift_history_filter(Query* query) {
    const RangeTblEntry* both = query->jointree == nullptr ? nullptr : plain_subquery(query, first_item(query));
    const auto* operation =
        both == nullptr ? nullptr : reinterpret_cast<SetOperationStmt*>(both->subquery->setOperations);
    if (operation == nullptr || operation->op != SETOP_UNION || !operation->all) {
        return;
    }
    const RangeTblEntry* first = plain_subquery(both->subquery, operation->larg);
    if (!ends_with_true(first) || !ends_with_true(plain_subquery(both->subquery, operation->rarg))) {
        return;
    }
    Query* branch = first->subquery;
    RangeTblEntry* view = plain_subquery(branch, first_item(branch));
    if (view == nullptr || list_length(branch->jointree->fromlist) != 1 || branch->jointree->quals != nullptr ||
        !has_only_plain_targets(branch)) {
        return;
    }
    Query* history = view->subquery;
    const int columns = list_length(history->targetList);
    if (history->jointree->quals == nullptr || history->hasSubLinks || columns != list_length(view->eref->colnames) ||
        contain_volatile_functions(reinterpret_cast<Node*>(history->targetList))) {
        return;
    }
    char* name = pstrdup("hdr__is_shown");
    auto* condition = reinterpret_cast<Expr*>(std::exchange(history->jointree->quals, nullptr));
    history->targetList =
        lappend(history->targetList, makeTargetEntry(condition, static_cast<AttrNumber>(columns + 1), name, false));
    view->eref->colnames = lappend(view->eref->colnames, makeString(name));
    last_target(branch)->expr = &last_column(first_item(branch), history)->xpr;
    query->jointree->quals =
        make_and_qual(query->jointree->quals, reinterpret_cast<Node*>(last_column(first_item(query), both->subquery)));
}

} // namespace cdc::store
