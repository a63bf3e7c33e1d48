#include "store/live/live_plan.hpp"

#include "capture/change_table.hpp"
#include "pg/error.hpp"
#include "pg/own_function.hpp"
#include "pg/relation.hpp"
#include "store/live/live_scan.hpp"
#include "catalog/settings.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
}

namespace cdc::store {
namespace {

set_rel_pathlist_hook_type next_pathlist = nullptr;
pg::OwnFunction is_live_function;

bool is_value(const void* node) {
    return IsA(node, Const) && !static_cast<const Const*>(node)->constisnull;
}

// 0 if the node is no column.
AttrNumber column_number(const void* node) {
    return IsA(node, Var) ? static_cast<const Var*>(node)->varattno : InvalidAttrNumber;
}

// The private list of a scan that does the work of a condition, or NIL if the condition isn't a live view's.
List* live_scan_parts(const Expr* condition) {
    const auto* call = reinterpret_cast<const FuncExpr*>(condition);
    if (!IsA(condition, FuncExpr) || list_length(call->args) != 3 || !is_value(linitial(call->args)) ||
        column_number(lsecond(call->args)) != SelfItemPointerAttributeNumber || !is_live_function.is(call->funcid)) {
        return NIL;
    }
    const void* operation = lthird(call->args);
    const bool shows_deletes =
        is_value(operation) &&
        !capture::operation::is_delete(DatumGetChar(static_cast<const Const*>(operation)->constvalue));
    if (column_number(operation) <= 0 && !shows_deletes) {
        return NIL;
    }
    const int32 instance = DatumGetInt32(static_cast<Const*>(linitial(call->args))->constvalue);
    return lappend_int(lappend_int(NIL, instance), column_number(operation) - 1);
}

// A table's conditions, less the one that a live scan takes over, and the columns that it must give.
struct LiveConditions {
    LiveConditions(const RelOptInfo* relation, List* restrictions) {
        const List* all = extract_actual_clauses(restrictions, false);
        for (int i = 0; i < list_length(all); ++i) {
            auto* condition = static_cast<Expr*>(list_nth(all, i));
            if (parts != NIL || (parts = live_scan_parts(condition)) == NIL) {
                others = lappend(others, condition);
            }
        }
        if (parts != NIL) {
            List* used = list_concat_copy(relation->reltarget->exprs, others);
            columns = pull_var_clause(reinterpret_cast<Node*>(used), PVC_INCLUDE_PLACEHOLDERS);
        }
    }

    bool suit_a_live_scan() const {
        for (int i = 0; i < list_length(columns); ++i) {
            if (column_number(list_nth(columns, i)) <= 0) {
                return false;
            }
        }
        return parts != NIL;
    }

    List* parts = NIL;
    List* others = NIL;
    List* columns = NIL;
};

Plan* plan_live_scan(const RelOptInfo* relation, List* targets, List* restrictions) {
    const LiveConditions conditions(relation, restrictions);
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = conditions.others;
    plan->scan.scanrelid = relation->relid;
    plan->custom_scan_tlist = add_to_flat_tlist(NIL, conditions.columns);
    plan->custom_private = conditions.parts;
    plan->methods = &live_scan_methods;
    return &plan->scan.plan;
}

const CustomPathMethods live_path_methods{
    .CustomName = live_scan_name,
    .PlanCustomPath = [](PlannerInfo*, RelOptInfo* relation, CustomPath*, List* targets, List* restrictions,
                         List*) { return pg::guard([&] { return plan_live_scan(relation, targets, restrictions); }); },
    .ReparameterizeCustomPathByChild = nullptr};

// The cost stays, so that the rest of the plan does.
void replace_sequential_scans(List* paths) {
    for (int i = 0; i < list_length(paths); ++i) {
        if (const auto* path = static_cast<Path*>(list_nth(paths, i)); path->pathtype == T_SeqScan) {
            CustomPath* live = makeNode(CustomPath);
            live->path = *path;
            live->path.type = T_CustomPath;
            live->path.pathtype = T_CustomScan;
            live->methods = &live_path_methods;
            lfirst(list_nth_cell(paths, i)) = live;
        }
    }
}

// A statement that locks or changes rows may scan again for one row of the table's own shape.
void add_live_paths(const PlannerInfo* root, const RelOptInfo* relation, const RangeTblEntry* table) {
    if (!settings::live_scan || relation->reloptkind != RELOPT_OTHER_MEMBER_REL || table->relkind != RELKIND_RELATION ||
        table->rtekind != RTE_RELATION || root->rowMarks != NIL || !bms_is_empty(relation->lateral_relids)) {
        return;
    }
    if (LiveConditions(relation, relation->baserestrictinfo).suit_a_live_scan() &&
        pg::OpenRelation(table->relid, NoLock)->rd_rel->relam == HEAP_TABLE_AM_OID) {
        replace_sequential_scans(relation->pathlist);
        replace_sequential_scans(relation->partial_pathlist);
    }
}

} // namespace

void offer_live_scans(PGFunction is_live) {
    is_live_function.define(is_live);
    RegisterCustomScanMethods(&live_scan_methods);
    next_pathlist = set_rel_pathlist_hook;
    set_rel_pathlist_hook = [](PlannerInfo* root, RelOptInfo* relation, Index index, RangeTblEntry* table) {
        if (next_pathlist != nullptr) {
            next_pathlist(root, relation, index, table);
        }
        pg::guard([&] { add_live_paths(root, relation, table); });
    };
}

} // namespace cdc::store
