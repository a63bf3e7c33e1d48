// Finding the rows of a current table by key.
#pragma once

#include "store/schema/version.hpp"

namespace cdc::store {

// The current table's index on the key; InvalidOid until the first load has built it.
Oid key_index_of(const catalog::Instance& instance);

class CurrentRows {
public:
    CurrentRows(const catalog::Instance& instance, Snapshot snapshot);

    // The open version of an image's key. It stays valid until the next call, as does slot().
    std::optional<Version> find(const capture::Image& image);
    TupleTableSlot* slot() const { return rows_.slot(); }

private:
    const catalog::Instance& instance_;
    pg::IndexScan rows_;
    VersionLayout layout_;
    Vector<int> key_;
    Vector<pg::Bound> bounds_;
    capture::Image found_;
};

} // namespace cdc::store
