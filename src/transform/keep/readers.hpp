// What the readers of a transform's store are told when its past has been rewritten.
#pragma once

#include "transform/keep/history_rewriter.hpp"

namespace cdc::transform {

// Has the models that read a store recomputed at their next apply.
void outdate_readers(ObjectId store);

// The net differences of the present, set aside until the store's versions are written.
class Announcements {
public:
    explicit Announcements(const ResultShape& shape);

    void add(const KeyRow& before, const KeyRow& after);
    void send(ObjectId store) const;

private:
    const ResultShape& shape_;
    pg::RowStore rows_; // in pairs, each with a last column that is NULL for a missing row
};

} // namespace cdc::transform
