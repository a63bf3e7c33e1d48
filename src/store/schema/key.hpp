// Comparing the keys of an instance's rows.
#pragma once

#include "capture/change_table.hpp"

extern "C" {
#include "utils/sortsupport.h"
}

namespace cdc::store {

// The B-tree `<` of a key column.
Oid ordering_of(const catalog::StoredColumn& column);

// Compares keys as their index does, so 1.0 and 1.00 are one key.
class KeyComparer {
public:
    explicit KeyComparer(const catalog::Instance& instance);
    int compare(const capture::Image& a, const capture::Image& b);
    bool same(const capture::Image& a, const capture::Image& b) { return compare(a, b) == 0; }

private:
    Vector<int> indexes_;
    Vector<SortSupportData> orderings_;
};

// Keys, added in ascending order. One with a NULL equals no other, and is left out.
class KeySet {
public:
    explicit KeySet(const catalog::Instance& instance);
    void add(const capture::Image& image);
    bool contains(const capture::Image& image);

private:
    const catalog::Instance& instance_;
    Vector<int> indexes_;
    KeyComparer comparer_;
    capture::Image member_; // the key of the set that is being compared
    Vector<Datum> values_;  // key after key
};

// A hash of the stored bytes of a row. The fingerprints in cdc.imports are made of it, so it must not change.
uint64 image_hash(const catalog::Instance& instance, const capture::Image& image);

// `(a, b)=(1, x)`, for messages.
String describe_key(const catalog::Instance& instance, const capture::Image& image);
String describe_key(const catalog::Instance& instance, const pg::Row& row); // whose first columns are the key

inline constexpr const char* bad_key_hint = "Mend the source: each row needs a key of its own.";

// Refuses a source row with a NULL in its key. Only triggers come with constraints that rule one out.
void require_whole_key(const catalog::Instance& instance, const capture::Image& image);

} // namespace cdc::store
