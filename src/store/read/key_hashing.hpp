// Telling keys apart by their types' own hash functions, within one query or transaction.
#pragma once

#include "capture/change_table.hpp"
#include "pg/memory.hpp"

namespace cdc::store {

// Hashes some columns of a key, so that equal values have equal hashes.
class KeyHash {
public:
    // Of each key column whose type has a hash.
    static KeyHash of_whole_key(const catalog::Instance& instance);

    // `column` is an index into Instance::columns. The function takes that column's type, or one that is compared with
    // it.
    void add(const catalog::Instance& instance, int column, Oid function);

    std::size_t columns() const { return parts_.size(); }
    uint32 of(const capture::Image& image) const;

    // The same from a table's row, which has the stored columns at these positions.
    uint32 of(TupleTableSlot* row, const Vector<int>& positions) const;

    // A hash that works alike, in the current memory context.
    KeyHash copy(const catalog::Instance& instance) const;
    bool operator==(const KeyHash& other) const;

private:
    struct Part {
        int column;
        Oid collation;
        mutable FmgrInfo function;

        uint32 add_to(uint32 hash, Datum value, bool is_null) const;
    };

    Vector<Part> parts_;
};

// A set of keys in a fixed amount of memory. It may seem to have keys that were never added.
class KeyBitmap {
public:
    explicit KeyBitmap(const catalog::Instance& instance) : hash_(KeyHash::of_whole_key(instance)), bits_(words, 0) {}

    void add(const capture::Image& key);
    bool may_have(const capture::Image& key) const;

private:
    static constexpr std::size_t words = 8192;

    uint32 hash_of(const capture::Image& key) const;

    KeyHash hash_;
    Vector<uint64> bits_;
    pg::Scratch per_key_;
};

} // namespace cdc::store
