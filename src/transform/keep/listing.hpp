// The rows of a query that has the columns of a transform's result, read key by key.
#pragma once

#include "pg/memory.hpp"
#include "pg/row_store.hpp"
#include "transform/keep/result_shape.hpp"

namespace cdc::transform {

struct ListedKey {
    Cells key;
    Cells row; // one of them
    int64 rows;
};

class Listing {
public:
    explicit Listing(const ResultShape& shape);

    // Runs the query by the active snapshot. The rows outlast the caller's subtransaction.
    void fill(const Sql& query);

    // Visits each key that either listing has, with null for a listing that lacks it.
    static void compare(Listing& left, Listing& right, FunctionRef<void(const ListedKey*, const ListedKey*)> visit);

private:
    void rewind();
    void advance();

    const ResultShape& shape_;
    pg::RowStore rows_;
    TupleTableSlot* ahead_ = nullptr;
    pg::Scratch per_key_;
    std::optional<ListedKey> current_;
};

} // namespace cdc::transform
