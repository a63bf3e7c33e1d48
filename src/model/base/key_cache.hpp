// What has been looked up for some keys, kept until it takes too much memory.
#pragma once

#include <boost/container/map.hpp>

#include "model/base/cells.hpp"
#include "pg/memory.hpp"

namespace cdc::model {

// For entries that come in any order and may be many, which a Map would take quadratic time for.
template <class Key, class Value>
using TreeMap = boost::container::map<Key, Value, std::less<>, Allocator<std::pair<const Key, Value>>>;

// Bytes that are equal for keys which are stored alike.
String image_of(const Fields& fields, Cells key);

template <class Entry>
class KeyCache {
public:
    explicit KeyCache(Fields key) : key_(std::move(key)), memory_(pg::create_context(CurrentMemoryContext)) {}

    // A new entry is empty. What is put in it must be allocated in memory().
    Entry& operator[](Cells key) {
        const String image = image_of(key_, key);
        const pg::InContext own(memory_);
        if (entries_ == nullptr) {
            entries_ = pg::make<Entries>();
        }
        return (*entries_)[image];
    }

    bool has(Cells key) const { return entries_ != nullptr && entries_->contains(image_of(key_, key)); }
    MemoryContext memory() const { return memory_; }

    // May end the life of every entry.
    void trim() {
        if (MemoryContextMemAllocated(memory_, false) > std::max(static_cast<Size>(work_mem) * 1024, least_bytes)) {
            MemoryContextReset(memory_);
            entries_ = nullptr;
        }
    }

private:
    using Entries = TreeMap<String, Entry>;
    static constexpr Size least_bytes = Size{32} << 20;

    Fields key_;
    MemoryContext memory_;
    Entries* entries_ = nullptr;
};

} // namespace cdc::model
