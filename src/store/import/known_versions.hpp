// Finding the first and the open version that a store has of a key, which is where an import joins on.
#pragma once

#include "store/schema/current_rows.hpp"
#include "store/schema/shared_values.hpp"

namespace cdc::store {

// What it finds stays valid until the next call of seek().
class KnownVersions {
public:
    KnownVersions(const catalog::Instance& instance, Snapshot snapshot);
    ~KnownVersions();
    KnownVersions(const KnownVersions&) = delete;
    KnownVersions& operator=(const KnownVersions&) = delete;

    // Returns whether the store has the key.
    bool seek(const capture::Image& key);

    const Version& open() const { return *open_; }
    TupleTableSlot* open_row() const { return current_.slot(); }

    // The first version as it is stored, and its row in the prior table; null if it is the open one.
    const Version& first() const { return closed_ ? *closed_ : *open_; }
    TupleTableSlot* first_row() const { return closed_ ? prior_.slot() : nullptr; }

    // The first version's values, with those that it leaves to runs.
    capture::Image first_values();

private:
    const catalog::Instance& instance_;
    Vector<int> key_;
    CurrentRows current_;
    pg::IndexScan prior_;
    VersionLayout layout_;
    Vector<std::pair<int, Runs*>> runs_; // by the index of the stored column
    Vector<pg::Bound> bounds_;
    capture::Image stored_;
    capture::Image whole_;
    std::optional<Version> open_;
    std::optional<Version> closed_;
};

} // namespace cdc::store
