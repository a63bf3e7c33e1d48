// What a query is to be read at, and what a plan of the result then depends on.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// What a table or a column without a past gives.
enum class Uncaptured {
    error,
    current, // a table's present rows, and NULL for a column
};

struct PastRequest {
    // A timestamptz that is not volatile and has no subquery: a constant, a parameter, a function's result, or a column
    // of an enclosing query, whose varlevelsup counts from the query that is rewritten. NULL gives no captured rows.
    Expr* instant;

    Uncaptured uncaptured = Uncaptured::error;
    bool is_finite = false; // the instant is never 'infinity', which saves a step

    // The instant is expected to be no earlier than this, so a column that is known by then needs no check. That lets
    // its indexes serve.
    TimestampTz earliest = DT_NOBEGIN;

    // A role that needs the right to read the histories, as the current user does.
    Oid also_for = InvalidOid;

    // Gives what takes the place of a policy's condition, or of a list of them, which may be empty.
    Node* (*adapt_policy)(Node*) = [](Node* condition) { return condition; };
};

struct PastDependencies {
    TimestampTz valid_from = DT_NOBEGIN; // the query is wrong for an earlier instant; at most PastRequest::earliest
    List* inlined = NIL;                 // PlanInvalItems, for the functions whose bodies the query has taken in
    bool depends_on_role = false;
};

} // namespace cdc::store
