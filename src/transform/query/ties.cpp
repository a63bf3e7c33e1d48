#include "transform/query/ties.hpp"

#include "pg/error.hpp"
#include "transform/query/arrival_order.hpp"
#include "transform/query/images.hpp"
#include "transform/query/tie_breakers.hpp"
#include "transform/query/window_ties.hpp"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace cdc::transform {
namespace {

using namespace tree;

// Of 1.0 and 1.00, DISTINCT keeps either. So a sum of such numbers gets the largest scale that any has:
// round(sum(DISTINCT x), coalesce(max(scale(x)), 0)). Null for any other node.
Node* with_largest_scale(Node* each) {
    const auto* sum = reinterpret_cast<Aggref*>(each);
    if (!IsA(each, Aggref) || sum->aggfnoid != F_SUM_NUMERIC || sum->aggdistinct == NIL ||
        has_one_image(type_of(node(static_cast<TargetEntry*>(linitial(sum->args))->expr)))) {
        return nullptr;
    }
    const auto call = [](Oid function, List* arguments) {
        return &makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid, InvalidOid,
                             COERCE_EXPLICIT_CALL)
                    ->xpr;
    };
    Aggref* largest = copy(sum);
    auto* argument = static_cast<TargetEntry*>(linitial(largest->args));
    argument->expr = call(F_SCALE, lappend(NIL, argument->expr));
    largest->aggfnoid = F_MAX_INT4;
    largest->aggtype = INT4OID;
    largest->aggargtypes = lappend_oid(NIL, INT4OID);
    largest->aggdistinct = largest->aggorder = NIL;
    CoalesceExpr* scale = makeNode(CoalesceExpr);
    scale->coalescetype = INT4OID;
    scale->args = lappend(lappend(NIL, largest), makeConst(INT4OID, -1, InvalidOid, sizeof(int32), 0, false, true));
    return node(call(F_ROUND_NUMERIC_INT4, lappend(lappend(NIL, each), scale)));
}

bool has_limit(const Query* query) {
    return query->limitCount != nullptr || query->limitOffset != nullptr;
}

// The server sorts a set operation only by its columns, so the operation becomes a subquery.
void move_below_order(Query* query) {
    Query* operation = makeNode(Query);
    std::swap(*operation, *query);
    query->commandType = CMD_SELECT;
    std::swap(query->sortClause, operation->sortClause);
    std::swap(query->limitCount, operation->limitCount);
    std::swap(query->limitOffset, operation->limitOffset);
    std::swap(query->limitOption, operation->limitOption);
    IncrementVarSublevelsUp(node(operation), 1, 1);
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = operation;
    entry->inFromCl = true;
    entry->eref = entry->alias = makeAlias("hdr__rows", NIL);
    for (TargetEntry* inner : outputs_of(operation)) {
        TargetEntry* target = flatCopyTargetEntry(inner);
        target->expr = &makeVarFromTargetEntry(1, inner)->xpr;
        query->targetList = lappend(query->targetList, target);
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(inner->resname));
    }
    RangeTblRef* reference = makeNode(RangeTblRef);
    reference->rtindex = 1;
    query->rtable = lappend(NIL, entry);
    query->jointree = makeFromExpr(lappend(NIL, reference), nullptr);
}

class TieBreaker {
public:
    TieBreaker(const Level& level, Keys& keys) : level_(level), query_(level.query), keys_(keys) {}

    // `link` is null unless the query is in an expression.
    void run(const SubLink* link) {
        const bool is_array = link != nullptr && link->subLinkType == ARRAY_SUBLINK;
        const bool only_counts = link != nullptr && link->subLinkType == EXISTS_SUBLINK;
        if (query_->hasAggs) {
            replace_in(query_, [](Node* each) { return with_largest_scale(each); });
        }
        Vector<Aggref*> aggregates;
        for_each_node(query_, [&](Node* each) {
            if (IsA(each, Aggref)) {
                aggregates.push_back(castNode(Aggref, each));
            }
        });
        for (Aggref* aggregate : aggregates) {
            order_aggregate(*aggregate);
        }
        if (query_->hasWindowFuncs) {
            break_window_ties(level_, keys_);
        }
        if (is_array || query_->hasDistinctOn || (has_limit(query_) && !only_counts)) {
            order_result();
        } else if (!has_limit(query_) && !(query_->hasAggs && query_->groupClause == NIL)) {
            query_->sortClause = NIL;
        }
        for_each_child(query_, [&](Query* child, const SubLink* child_link) {
            const Level inner{child, &level_};
            TieBreaker(inner, keys_).run(child_link);
        });
    }

private:
    Nodes expressions(List* clauses) const { return expressions_of(clauses, query_->targetList); }

    void order_aggregate(Aggref& aggregate) {
        Nodes arguments;
        for (const TargetEntry* argument : elements<TargetEntry>(aggregate.args)) {
            if (!argument->resjunk) {
                arguments.push_back(node(argument->expr));
            }
        }
        if (aggregate.aggkind != AGGKIND_NORMAL || !depends_on_order(aggregate.aggfnoid, arguments)) {
            return;
        }
        if (is_extreme(aggregate.aggfnoid)) {
            aggregate.aggdistinct = aggregate.aggorder = NIL;
            add_clause(aggregate.aggorder, aggregate.args, image_of(arguments.front()));
            return;
        }
        if (aggregate.aggdistinct != NIL) { // the server sorts the values to find the distinct ones
            return;
        }
        if (aggregate.agglevelsup == 0) {
            add_arrival_order(level_, aggregate.aggorder, aggregate.args);
        }
        const Nodes known = joined(expressions_of(aggregate.aggorder, aggregate.args),
                                   query_->groupingSets == NIL ? expressions(query_->groupClause) : Nodes());
        const auto identify = [&](const Nodes& more) {
            return aggregate.agglevelsup == 0 && keys_.identify_joined_rows(level_, joined(known, more));
        };
        for (Node* value : tie_breakers(arguments, identify)) {
            add_clause(aggregate.aggorder, aggregate.args, value);
        }
    }

    void order_result() {
        for (SortGroupClause* clause :
             elements<SortGroupClause>(query_->hasDistinctOn ? query_->distinctClause : NIL)) {
            add_clause(query_->sortClause, query_->targetList, get_sortgroupclause_expr(clause, query_->targetList),
                       clause);
        }
        keep_arrival_order(level_);
        if (query_->setOperations != nullptr) {
            move_below_order(query_);
        }
        Nodes outputs;
        for (const TargetEntry* target : outputs_of(query_)) {
            outputs.push_back(node(target->expr));
        }
        const Nodes known = expressions(query_->sortClause);
        const Nodes breakers = tie_breakers(outputs, [&](const Nodes& more) {
            return query_->hasDistinctOn ? !query_->hasTargetSRFs && keys_.identify_groups(level_, joined(known, more))
                                         : keys_.identify_result(level_, joined(known, more));
        });
        if (has_limit(query_) && query_->limitOption == LIMIT_OPTION_WITH_TIES) {
            if (!breakers.empty() && (query_->limitOffset != nullptr || query_->hasDistinctOn)) {
                pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                         "the result of WITH TIES beside OFFSET or DISTINCT ON would depend on the order of equal rows",
                         {.hint = "Filter by rank() instead."});
            }
            return;
        }
        for (Node* value : breakers) {
            add_clause(query_->sortClause, query_->targetList, value);
        }
    }

    const Level& level_;
    Query* query_;
    Keys& keys_;
};

} // namespace

void break_ties(Query* query, Keys& keys) {
    const Level level{query};
    TieBreaker(level, keys).run(nullptr);
}

} // namespace cdc::transform
