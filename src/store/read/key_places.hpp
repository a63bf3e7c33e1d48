// Where the change rows of each key are, for a reader that wants a few keys of many. Change tables have no index, so
// this one is made in a single pass, without sorting. It holds a few megabytes, and the rest in a temporary file.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "storage/fd.h"
}

namespace cdc::store {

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
