// Runs a query at an instant for each row, as no SQL function can.
#include "pg/error.hpp"
#include "store/past/rewrite.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "tcop/tcopprot.h"

// Takes `SELECT text FROM instants, LATERAL (query) q`. The query is read at the first column of `instants`.
PG_FUNCTION_INFO_V1(query_at_each);
Datum query_at_each(PG_FUNCTION_ARGS) {
    const char* source = text_to_cstring(PG_GETARG_TEXT_PP(0));
    auto* parsed = static_cast<RawStmt*>(linitial(pg_parse_query(source)));
    auto* query =
        static_cast<Query*>(linitial(pg_analyze_and_rewrite_fixedparams(parsed, source, nullptr, 0, nullptr)));
    Var* instant = makeVar(1, 1, TIMESTAMPTZOID, -1, InvalidOid, 1);
    cdc::pg::guard([&] {
        cdc::store::rewrite_at(static_cast<RangeTblEntry*>(lsecond(query->rtable))->subquery,
                               {.instant = &instant->xpr});
    });
    QueryDesc* statement = CreateQueryDesc(pg_plan_query(query, source, 0, nullptr), source, GetActiveSnapshot(),
                                           InvalidSnapshot, None_Receiver, nullptr, nullptr, 0);
    ExecutorStart(statement, 0);
    bool is_null = false;
    text* result = PG_DETOAST_DATUM_COPY(slot_getattr(ExecProcNode(statement->planstate), 1, &is_null));
    ExecutorFinish(statement);
    ExecutorEnd(statement);
    FreeQueryDesc(statement);
    PG_RETURN_TEXT_P(result);
}
}
