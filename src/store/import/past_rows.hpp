// The rows of a history that was kept elsewhere, put in the order of their keys and periods. They spill beyond
// work_mem.
#pragma once

#include "capture/change_table.hpp"

extern "C" {
#include "utils/tuplesort.h"
}

namespace cdc::store {

// The values that a key had during [from, to). An empty period only says who deleted the key at that instant.
struct PastRow {
    capture::Image image;
    TimestampTz from = 0;
    TimestampTz to = 0;
    bool is_optional = false; // it is left out, and not refused, if the store has that time already

    // Only pg_cdc's own histories have these.
    char operation = capture::operation::update;
    NullableDatum user = {0, true};
    NullableDatum actor = {0, true};
};

class PastRows {
public:
    explicit PastRows(const catalog::Instance& instance);
    ~PastRows();
    PastRows(const PastRows&) = delete;
    PastRows& operator=(const PastRows&) = delete;

    void add(const PastRow& row);
    int64 size() const { return size_; }

    // It can be called once. The row, and whatever `visit` allocates, last until `visit` returns.
    void for_each(FunctionRef<void(const PastRow&)> visit);

private:
    enum Field { from, to, is_optional, operation, first_value };

    int values_;
    TupleTableSlot* in_;
    TupleTableSlot* out_;
    Tuplesortstate* sort_;
    int64 size_ = 0;
};

} // namespace cdc::store
