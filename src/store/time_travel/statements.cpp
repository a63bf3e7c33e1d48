#include "store/time_travel/statements.hpp"

#include "pg/error.hpp"
#include "pg/query_registry.hpp"
#include "store/past/past_checks.hpp"
#include "store/past/rewrite.hpp"
#include "store/time_travel/present.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
}

namespace cdc::store {
namespace {

planner_hook_type next_as_of_planner = nullptr;
ExecutorStart_hook_type next_as_of_start = nullptr;
ExecutorRun_hook_type next_as_of_run = nullptr;

bool is_planning_as_of = false;

// What a plan was made from, and for. It travels in a last entry of the range table, which nothing reads, in a field
// that the server copies with the plan but doesn't send to parallel workers.
struct PlanOrigin {
    Query* query;
    int options;
    std::optional<Uncaptured> uncaptured; // nothing if it reads the present
    TimestampTz valid_from;

    void attach_to(PlannedStmt* plan) const {
        RangeTblEntry* entry = makeNode(RangeTblEntry);
        entry->rtekind = RTE_RESULT;
        entry->eref = makeAlias("pg_cdc", NIL);
        entry->values_lists = lappend(NIL, query);
        for (const int64 number : {int64{options}, uncaptured ? static_cast<int64>(*uncaptured) : -1, valid_from}) {
            entry->values_lists =
                lappend(entry->values_lists, makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(number),
                                                       false, FLOAT8PASSBYVAL));
        }
        plan->rtable = lappend(plan->rtable, entry);
    }

    static std::optional<PlanOrigin> of(const PlannedStmt& plan) {
        const auto* entry = plan.rtable == NIL ? nullptr : static_cast<RangeTblEntry*>(llast(plan.rtable));
        if (entry == nullptr || entry->rtekind != RTE_RESULT || entry->values_lists == NIL) {
            return std::nullopt;
        }
        const auto number = [entry](int i) {
            return DatumGetInt64(static_cast<Const*>(list_nth(entry->values_lists, i))->constvalue);
        };
        return PlanOrigin{static_cast<Query*>(linitial(entry->values_lists)), static_cast<int>(number(1)),
                          number(2) < 0 ? std::nullopt : std::optional(static_cast<Uncaptured>(number(2))), number(3)};
    }

    bool fits(const std::optional<AsOf>& as_of) const {
        return as_of ? uncaptured == as_of->uncaptured && as_of->instant >= valid_from : !uncaptured;
    }
};

PlannedStmt* plan_as_of(Query* query, const char* source, int options, ParamListInfo parameters) {
    PlanOrigin origin{static_cast<Query*>(copyObjectImpl(query)), options, std::nullopt, DT_NOBEGIN};
    const std::optional<AsOf> as_of = effective_as_of();
    PastDependencies dependencies;
    if (as_of) {
        FuncExpr* instant = makeFuncExpr(catalog_function("statement_instant"), TIMESTAMPTZOID, NIL, InvalidOid,
                                         InvalidOid, COERCE_EXPLICIT_CALL);
        dependencies = rewrite_at(query, {.instant = &instant->xpr,
                                          .uncaptured = as_of->uncaptured,
                                          .is_finite = true,
                                          .earliest = as_of->instant,
                                          .also_for = as_of->chooser(),
                                          .adapt_policy = with_calls_in_present});
        origin.uncaptured = as_of->uncaptured;
        origin.valid_from = dependencies.valid_from;
    } else {
        options &= ~CURSOR_OPT_PARALLEL_OK; // a worker would not know that its functions are held to the present
    }
    PlannedStmt* plan = nullptr;
    run_planner(as_of.has_value(), [&] { plan = next_as_of_planner(query, source, options, parameters); });
    plan->invalItems = list_concat(plan->invalItems, dependencies.inlined);
    plan->dependsOnRole |= dependencies.depends_on_role;
    origin.attach_to(plan);
    return plan;
}

// An SQL function keeps its plans until the statement that calls it ends, whatever is discarded meanwhile.
void require_timeless(const PlannedStmt& plan) {
    for (int index = 1; index <= list_length(plan.rtable); ++index) {
        const RangeTblEntry* entry = rt_fetch(index, plan.rtable);
        if (entry->rtekind == RTE_RELATION && !past_of(entry->relid).is_timeless) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("cannot read the past of {} by a plan that was made for the present",
                          describe_relation(entry->relid)),
                     {.hint = "An SQL function is planned as a whole. Call cdc_set_as_of before it, or use PL/pgSQL."});
        }
    }
}

void fit_plan(QueryDesc* statement) {
    const std::optional<AsOf> as_of = effective_as_of();
    const std::optional<PlanOrigin> origin = PlanOrigin::of(*statement->plannedstmt);
    if (origin && !origin->fits(as_of)) {
        statement->plannedstmt = planner(static_cast<Query*>(copyObjectImpl(origin->query)), statement->sourceText,
                                         origin->options, statement->params);
    } else if (!origin && as_of && statement->dest->mydest != DestTupleQueue) { // a parallel worker's plan has none
        require_timeless(*statement->plannedstmt);
    }
    const PlannedStmt& plan = *statement->plannedstmt;
    if (plan.resultRelations != NIL && session_as_of() && is_guarding_statement() && catalog::is_installed()) {
        for (int i = 0; i < list_length(plan.resultRelations); ++i) {
            require_uncaptured(rt_fetch(list_nth_int(plan.resultRelations, i), plan.rtable)->relid, "change");
        }
    }
}

// A statement that started while the session had an instant.
struct BoundStatement {
    MemoryContext memory;
    AsOf as_of;
};

pg::QueryRegistry<BoundStatement> bound_statements;

std::optional<AsOf> as_of_at_start(MemoryContext memory) {
    const BoundStatement* bound =
        bound_statements.find([memory](const BoundStatement& each) { return each.memory == memory; });
    return bound != nullptr ? std::optional(bound->as_of) : std::nullopt;
}

// The planner runs a function that is declared IMMUTABLE and keeps its result, even if the function reads tables.
void start_as_of(QueryDesc* statement, int flags) {
    if (is_planning_as_of && effective_as_of()) {
        tie_plans_to_instant();
    }
    fit_plan(statement);
    next_as_of_start(statement, flags);
    if (const std::optional<AsOf>& as_of = session_as_of()) {
        const pg::InContext scope(statement->estate->es_query_cxt);
        bound_statements.add(pg::make<BoundStatement>(BoundStatement{CurrentMemoryContext, *as_of}));
    }
}

// The functions that a cursor calls, and its parallel workers, get the cursor's instant.
void run_as_of(const QueryDesc* statement, FunctionRef<void()> run) {
    const std::optional<AsOf> as_of = as_of_at_start(statement->estate->es_query_cxt);
    if (as_of == session_as_of()) {
        run();
        return;
    }
    const int level = NewGUCNestLevel();
    assign_as_of(as_of, GUC_ACTION_SAVE);
    run();
    AtEOXact_GUC(true, level);
}

} // namespace

// The planner's estimates, and a statement that is still starting, have the session's.
TimestampTz instant_of_statement(MemoryContext memory) {
    const std::optional<AsOf> bound = as_of_at_start(memory);
    const std::optional<AsOf> as_of = bound ? bound : session_as_of();
    if (!as_of) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "this statement was not started under cdc_set_as_of");
    }
    return std::min<TimestampTz>(as_of->instant, END_TIMESTAMP - 1);
}

void watch_statements_as_of() {
    next_as_of_planner = planner_hook != nullptr ? planner_hook : standard_planner;
    planner_hook = [](Query* query, const char* source, int options, ParamListInfo parameters) {
        if (!session_as_of()) {
            return next_as_of_planner(query, source, options, parameters);
        }
        PlannedStmt* plan = nullptr;
        pg::with_value(is_planning_as_of, true,
                       [&] { plan = pg::guard([&] { return plan_as_of(query, source, options, parameters); }); });
        return plan;
    };
    next_as_of_start = ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = [](QueryDesc* statement, int flags) { pg::guard([=] { start_as_of(statement, flags); }); };
    next_as_of_run = ExecutorRun_hook != nullptr ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = [](QueryDesc* statement, auto... rest) {
        pg::guard([&] { run_as_of(statement, [&] { next_as_of_run(statement, rest...); }); });
    };
}

} // namespace cdc::store
