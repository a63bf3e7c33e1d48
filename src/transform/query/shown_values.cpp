#include "transform/query/shown_values.hpp"

#include "transform/query/images.hpp"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "catalog/pg_collation.h"
#include "parser/parse_clause.h"
#include "utils/fmgroids.h"
}

namespace cdc::transform {
namespace {

using namespace tree;

bool has_choice(Node* value) {
    return !has_one_image(type_of(value)) && is_orderable(exprType(value)) && contain_vars_of_level(value, 0) &&
           !expression_returns_set(value);
}

Expr* collated(Node* value, Oid collation) {
    CollateExpr* clause = makeNode(CollateExpr);
    clause->arg = reinterpret_cast<Expr*>(value);
    clause->collOid = collation;
    return &clause->xpr;
}

// CASE WHEN value IS NOT NULL THEN min(value::text COLLATE "C")::type END; a grouping set may leave the value out.
Node* first_by_text(Node* value) {
    const pg::ColumnType type = type_of(value).base();
    Aggref* first = makeNode(Aggref);
    first->aggfnoid = F_MIN_TEXT;
    first->aggtype = TEXTOID;
    first->aggkind = AGGKIND_NORMAL;
    first->aggargtypes = lappend_oid(NIL, TEXTOID);
    first->args =
        lappend(NIL, makeTargetEntry(collated(cast_by_text(value, TEXTOID), C_COLLATION_OID), 1, nullptr, false));
    Node* typed = cast_by_text(node(first), type.type);
    NullTest* is_there = makeNode(NullTest);
    is_there->arg = reinterpret_cast<Expr*>(value);
    is_there->nulltesttype = IS_NOT_NULL;
    CaseWhen* arm = makeNode(CaseWhen);
    arm->expr = &is_there->xpr;
    arm->result = type.collation != InvalidOid ? collated(typed, type.collation) : reinterpret_cast<Expr*>(typed);
    CaseExpr* choice = makeNode(CaseExpr);
    choice->casetype = type.type;
    choice->casecollid = type.collation;
    choice->args = lappend(NIL, arm);
    choice->defresult = &makeNullConst(type.type, -1, type.collation)->xpr;
    return node(choice);
}

// GROUP BY gets entries of its own in the select list, and the grouping sets follow.
void part_groups_from_outputs(Query* query) {
    Map<int, int> renumbered;
    for (SortGroupClause* clause : elements<SortGroupClause>(query->groupClause)) {
        auto* value = reinterpret_cast<Expr*>(get_sortgroupclause_expr(clause, query->targetList));
        TargetEntry* own =
            makeTargetEntry(value, static_cast<AttrNumber>(list_length(query->targetList) + 1), nullptr, true);
        query->targetList = lappend(query->targetList, own);
        const Index earlier = std::exchange(clause->tleSortGroupRef, assignSortGroupRef(own, query->targetList));
        renumbered.emplace(earlier, clause->tleSortGroupRef);
    }
    for (Vector<GroupingSet*> sets = elements<GroupingSet>(query->groupingSets); !sets.empty();) {
        const GroupingSet* set = sets.back();
        sets.pop_back();
        for (int i = 0; i < list_length(set->content); ++i) {
            ListCell* part = list_nth_cell(set->content, i);
            if (set->kind == GROUPING_SET_SIMPLE) {
                lfirst_int(part) = renumbered.at(lfirst_int(part));
            } else {
                sets.push_back(static_cast<GroupingSet*>(lfirst(part)));
            }
        }
    }
}

} // namespace

void choose_among_distinct(Query* query) {
    for_each_level({query}, [](const Level& level) {
        Query* own = level.query;
        own->hasDistinctOn |= own->limitOption != LIMIT_OPTION_WITH_TIES && !own->hasTargetSRFs &&
                              std::ranges::any_of(expressions_of(own->distinctClause, own->targetList), has_choice);
    });
}

// The recursive part of a query can have no aggregate.
void choose_among_grouped(Query* query) {
    Vector<Query*> grouped;
    for_each_level({query}, [&](const Level& level) {
        if (std::ranges::any_of(expressions_of(level.query->groupClause, level.query->targetList), has_choice) &&
            std::ranges::none_of(elements<RangeTblEntry>(level.query->rtable), &RangeTblEntry::self_reference)) {
            grouped.push_back(level.query);
        }
    });
    for (Query* own : grouped) {
        const Nodes groups = expressions_of(own->groupClause, own->targetList);
        const auto choose = [&](Node* each) -> Node* {
            if (std::ranges::any_of(groups, [&](Node* group) { return equal(group, each); })) {
                return has_choice(each) ? first_by_text(each) : each;
            }
            return IsA(each, Aggref) || IsA(each, GroupingFunc) ? each : nullptr;
        };
        const Vector<TargetEntry*> targets = elements<TargetEntry>(own->targetList);
        part_groups_from_outputs(own);
        for (TargetEntry* target : targets) {
            target->expr = reinterpret_cast<Expr*>(replaced(node(target->expr), choose));
        }
        own->havingQual = replaced(own->havingQual, choose);
    }
}

} // namespace cdc::transform
