// Where the change rows of each key are, for a reader that wants a few keys of many. Change tables have no index, so
// this one is made in a single pass, without sorting. It holds a few megabytes, and the rest in a temporary file.
#pragma once

#include "capture/change_table.hpp"

extern "C" {
#include "storage/fd.h"
}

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

// It lasts as long as the memory context that it is made in, whatever subtransactions end meanwhile.
class KeyPlaces {
public:
    struct Place {
        int64 order; // the row's LSN, or its sequence number
        ItemPointerData row;
        uint16 tag;
    };

    KeyPlaces() = default;
    KeyPlaces(const KeyPlaces&) = delete;
    KeyPlaces& operator=(const KeyPlaces&) = delete;
    ~KeyPlaces() = default;

    void add(uint32 hash, int64 order, const ItemPointerData& row);
    int64 size() const { return size_; }

    // Visits the places of a hash, and a few of others, in the order of their adding or against it, until `visit`
    // returns false. `visit` may add more.
    void for_each(uint32 hash, ScanDirection direction, FunctionRef<bool(const Place&)> visit) const;
    bool has(uint32 hash) const;

private:
    static constexpr std::size_t block_places = 512;
    using Block = std::array<Place, block_places>;

    struct Bucket {
        Vector<uint32> blocks; // the numbers of its full ones
        Vector<Place> rest;
    };

    uint32 store_block(const Vector<Place>& places);
    const Block& read_block(uint32 number, Block& room) const;

    MemoryContext memory_ = CurrentMemoryContext;
    std::array<Bucket, 256> buckets_;
    Vector<const Block*> held_; // the first blocks; the others are in the file
    uint32 block_count_ = 0;
    File file_ = -1;
    MemoryContextCallback close_file_{};
    int64 size_ = 0;
};

} // namespace cdc::store
