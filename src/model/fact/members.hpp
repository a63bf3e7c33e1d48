// Finding the version of a dimension that a fact belongs to, and adding the member where there is none.
#pragma once

#include "model/base/definition.hpp"
#include "model/base/key_cache.hpp"
#include "model/base/star.hpp"
#include "pg/scan.hpp"

namespace cdc::model {

// A dimension's business key, with the types that the dimension's table has.
Fields business_key_of(const StarDimension& dimension);

// Unless `may_add` is false, the caller holds the dimension's lock.
class Members {
public:
    Members(catalog::Object dimension, const StarDimension& described, bool may_add);

    // The surrogate key of the member's version at a time: the unknown member's if a part of the business key is NULL,
    // and -1 for a member that is missing and may not be added.
    int64 key_for(Cells business_key, TimestampTz time);

private:
    using Versions = Vector<std::pair<TimestampTz, int64>>; // the starts and keys of the first few

    void read(Cells business_key, Versions& versions);
    std::optional<int64> seek_version(Cells business_key, TimestampTz time);
    void add(Cells business_key);
    void add_unknown();

    catalog::Object dimension_;
    const StarDimension& described_;
    bool may_add_;
    bool has_unknown_ = false;
    Fields business_key_;
    int key_position_;
    std::optional<int> start_position_;
    pg::IndexScan scan_;
    pg::IndexScan version_scan_; // has a bound on the start too
    KeyCache<Versions> cache_;
    pg::PreparedQuery* inference_ = nullptr;
    MemoryContext memory_ = CurrentMemoryContext;
};

} // namespace cdc::model
