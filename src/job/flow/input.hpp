// The result of a flow's query, converted to the types of its target and set aside.
#pragma once

#include "job/flow/flow.hpp"

namespace cdc::job {

// For each column of the query, the column of the target that takes it.
struct Mapping {
    // An error if a column has no place, or its type doesn't fit. `target` is, for example, `table public.sales`.
    Mapping(const Flow& flow, const pg::Select& query, const Vector<pg::Column>& target_columns, const String& target);

    std::size_t size() const { return from.size(); }

    Vector<pg::Column> from;
    Vector<pg::Column> to;
    Vector<Expr*> conversions; // from each value of the query to that of the target
    Vector<std::size_t> key;   // the columns that rows are matched by, if they are
};

// The staged rows have a column c<n> for each of the mapping's, then `line`, `record`, and `ignored`, which lists the n
// whose value was the flow's ignore_value.
class Input {
public:
    Input(const Flow& flow, const Mapping& mapping);

    // Runs the query. A row that can't be converted, or has no key, is rejected.
    void fill(const pg::Select& query, StepLog& log);

    const pg::RowStore& rows() const { return rows_; }
    Origin origin_of(const pg::Row& row) const { return origin_of(row, mapping_.to); }

    static String column_name(std::size_t n) { return text("c{}", n); }

private:
    static Origin origin_of(const pg::Row& row, const Vector<pg::Column>& columns);
    void gather(const pg::Select& query, StepLog& log, pg::RowStore& store) const;
    void convert(const pg::RowStore& raw, StepLog& log);

    const Flow& flow_;
    const Mapping& mapping_;
    pg::RowStore rows_;
};

// Says in an error's message which line the error is about, if that is known.
void name_line(ErrorData* error, const Origin& origin);

} // namespace cdc::job
