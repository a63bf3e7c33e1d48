// Telling a store's sinks which keys a restatement has rewritten.
#pragma once

#include "catalog/instance.hpp"
#include "transform/keep/store_columns.hpp"

namespace cdc::transform {

// Whether a sink's target takes the same keys for equal as the store does, so that marks can name them.
bool is_shipped_by_key(const catalog::Instance& store);

class RestatedKeys {
public:
    // Unless `is_by_key`, the sinks ship the whole store again.
    RestatedKeys(const catalog::Instance& store, const ResultShape& shape, bool is_by_key);

    void add(Cells key);

    // Must be called if anything has been rewritten.
    void finish() const;

private:
    const catalog::Instance& store_;
    StoreColumns columns_;
    Vector<ObjectId> sinks_;
    bool is_by_key_;
    int64 keys_ = 0;
};

} // namespace cdc::transform
