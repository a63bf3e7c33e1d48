// An index by key of the changes that this transaction has made to a table. It is made when the transaction first reads
// a key among many such changes, and then follows its writes, so that reading after each write isn't quadratic.
#pragma once

#include <bitset>

#include "store/read/key_hashing.hpp"
#include "store/read/key_places.hpp"

namespace cdc::store {

// The order of a place is its row's sequence number. A place may be that of a row that has been rolled back.
class OwnPlaces {
public:
    // Up to date; null where reading all the changes is as quick, or the only way. `instance` is a cached one, which
    // moves whenever the table changes.
    static const OwnPlaces* find(const catalog::Instance& instance, const capture::ChangeLayout& layout,
                                 const KeyHash& hash);

    OwnPlaces(const catalog::Instance& instance, const KeyHash& hash)
        : instance_(&instance), hash_(hash.copy(instance)) {}

    const KeyPlaces& places() const { return places_; }

    // Whether the places of a hash are in the order of the changes, and only the first and the last change of a key
    // decide its version.
    bool is_orderly(uint32 hash) const { return !disorderly_[hash % disorderly_.size()]; }

private:
    struct Found {
        int32 sequence;
        uint32 hash;
        ItemPointerData row;
    };

    void note(TupleTableSlot* row, const capture::ChangeLayout& layout);
    void add_noted();
    void add_all(const capture::ChangeLayout& layout);
    void add_new(const capture::ChangeLayout& layout, const Vector<ItemPointerData>& rows);

    const catalog::Instance* instance_;
    KeyHash hash_;
    KeyPlaces places_;
    std::bitset<65536> disorderly_;
    Vector<Found> noted_;
    int32 last_sequence_ = 0;
};

} // namespace cdc::store
