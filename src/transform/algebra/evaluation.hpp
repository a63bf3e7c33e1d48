// Keeping a query's result from one commit to the next: what the rest of pg_cdc asks of the algebra.
//
// Everything runs as the transform's owner, under the query's settings, by the active snapshot.
#pragma once

#include "pg/row_store.hpp"
#include "transform/query/query.hpp"

namespace cdc::transform {

// A table of running totals. It has a row for each group of one GROUP BY.
struct StateShape {
    Vector<pg::Column> columns;
    std::size_t key_size; // the key is its first columns
};

// What a query needs in order to be kept at each commit. Each refuses a construct that can't be kept so, by its name.
Vector<StateShape> state_shapes(const ResolvedQuery& query);
void index_inputs(const ResolvedQuery& query);

// How each part of the query is kept, and what makes a change expensive: one line for each part, indented by its depth.
Strings explain(const ResolvedQuery& query);

// Rows of the result. After the query's columns they have
//   hdr__time     the instant
//   hdr__is_new   true for a row of the result at that instant, and false for one just before it
//   hdr__failure  the message of an expression that failed for the row, whose other values then mean nothing
// They come in no order, and last until the same method is called again or their Evaluation ends.
struct ResultRows {
    pg::RowStore* rows;

    // Some expression has failed. The rows then still name each key that may have changed, but counting them may not
    // tell how many rows a key has, so ask rows_of_key().
    bool met_failure;
};

// A failing expression marks the rows that depend on it. Only a failure that belongs to no row, such as that of an
// aggregate function itself, is an error.
class Evaluation {
public:
    // `states` are tables of the shapes that state_shapes() gives, in that order.
    Evaluation(const ResolvedQuery& query, const Vector<Oid>& states);

    // Gives all rows at an instant, as new ones, and sets the running totals to that instant.
    ResultRows start(TimestampTz instant);

    // Gives what changed in a period, and moves the running totals from its start to its end. At each instant, the
    // result is what it was before, less the old rows, with the new ones. A row may be among both.
    ResultRows advance(Period period);

    // Visits the rows that one key has at an instant. They have the same columns. It needs no running totals.
    void rows_of_key(std::span<const NullableDatum> key, TimestampTz instant, pg::RowVisitor visit);

private:
    struct Trees;
    ResultRows evaluate(std::optional<pg::RowStore>& rows, FunctionRef<void(bool is_careful)> fill);

    Trees* trees_;
    std::optional<pg::RowStore> started_;
    std::optional<pg::RowStore> advanced_;
};

} // namespace cdc::transform
