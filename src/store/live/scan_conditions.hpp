// The conditions that the plan of a foreign scan has for the reader, as the scan runs.
#pragma once

#include "store/live/foreign_plan.hpp"
#include "store/read/key_hashing.hpp"
#include "store/schema/version.hpp"

namespace cdc::store {

class ScanConditions {
public:
    // It allocates in the current memory context.
    ScanConditions(ForeignScanState* node, const catalog::Instance& instance, const VersionLayout& layout);

    // The LSNs that the bounds leave, by their present values.
    capture::Range range() const;

    // These conditions hold for the whole query.
    bool filters_commits() const { return commit_condition_ != nullptr; }
    bool wants_commit(Lsn lsn, TimestampTz time) const;
    bool filters_keys() const { return key_condition_ != nullptr; }
    bool wants_key(const capture::Image& image) const;

    // Where the key's first columns are in the scan's rows, as far as the query gives values for them.
    const Vector<int>& given_positions() const { return given_positions_; }

    // Hashes those columns; null if there are none, or a type has no hash.
    const KeyHash* key_hash() const { return column_hash_.columns() > 0 ? &column_hash_ : nullptr; }

    // Works out the present values of those columns, for the next functions. False if one is NULL.
    bool find_given_key();
    uint32 hash_of_given_key() const { return value_hash_.of(given_); }
    int compare_with_given_key(const Datum* key) const;

    // The same as hash_of_given_key() where the values don't vary, and one of them may be a list. A value that is
    // repeated there counts once.
    Vector<uint32> hashes_of_given_keys() const;

private:
    struct Bound {
        ExprState* value;
        int strategy;
    };

    struct GivenColumn {
        int column;
        ExprState* value;
        mutable FmgrInfo compare;
    };

    void prepare_given_key(const List* values, const List* operators);

    ForeignScanState* node_;
    const catalog::Instance& instance_;
    const VersionLayout& layout_;
    Vector<int> key_;
    TupleTableSlot* row_;
    ExprContext* per_row_;
    ExprContext* per_rescan_;
    Vector<Bound> bounds_;
    ExprState* commit_condition_ = nullptr;
    ExprState* key_condition_ = nullptr;
    Vector<GivenColumn> given_columns_;
    std::optional<int> listed_column_; // its given value is an array
    Vector<int> given_positions_;
    capture::Image given_;
    KeyHash column_hash_;
    KeyHash value_hash_;
};

} // namespace cdc::store
