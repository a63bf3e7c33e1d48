#include "store/read/key_places.hpp"

extern "C" {
#include "utils/wait_event.h"
}

namespace cdc::store {
namespace {

constexpr std::size_t held_blocks = 256;

uint16 tag_of(uint32 hash) {
    return static_cast<uint16>(hash >> 16U);
}

} // namespace

void KeyPlaces::add(uint32 hash, int64 order, const ItemPointerData& row) {
    Bucket& bucket = buckets_[hash % buckets_.size()];
    if (bucket.rest.size() == block_places) {
        bucket.blocks.push_back(store_block(bucket.rest));
        bucket.rest.clear();
    } else if (bucket.rest.size() == bucket.rest.capacity()) {
        bucket.rest.reserve(std::max<std::size_t>(2, 2 * bucket.rest.size()));
    }
    bucket.rest.push_back({order, row, tag_of(hash)});
    ++size_;
}

// The file belongs to no resource owner, since one would close it with its subtransaction.
uint32 KeyPlaces::store_block(const Vector<Place>& places) {
    if (held_.size() < held_blocks) {
        auto* block = static_cast<Block*>(MemoryContextAlloc(memory_, sizeof(Block)));
        std::copy(places.begin(), places.end(), block->begin());
        held_.push_back(block);
        return block_count_++;
    }
    if (file_ < 0) {
        file_ = OpenTemporaryFile(true);
        close_file_ = {[](void* file) { FileClose(*static_cast<File*>(file)); }, &file_, nullptr};
        MemoryContextRegisterResetCallback(memory_, &close_file_);
    }
    char* bytes = reinterpret_cast<char*>(const_cast<Place*>(places.data()));
    const auto offset = static_cast<off_t>((block_count_ - held_blocks) * sizeof(Block));
    if (FileWrite(file_, bytes, sizeof(Block), offset, WAIT_EVENT_BUFFILE_WRITE) != sizeof(Block)) {
        ereport(ERROR, errcode_for_file_access(), errmsg("could not write to file \"%s\": %m", FilePathName(file_)));
    }
    return block_count_++;
}

const KeyPlaces::Block& KeyPlaces::read_block(uint32 number, Block& room) const {
    if (number < held_blocks) {
        return *held_[number];
    }
    const auto offset = static_cast<off_t>((number - held_blocks) * sizeof(Block));
    if (FileRead(file_, reinterpret_cast<char*>(room.data()), sizeof(Block), offset, WAIT_EVENT_BUFFILE_READ) !=
        sizeof(Block)) {
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read from file \"%s\": %m", FilePathName(file_)));
    }
    return room;
}

void KeyPlaces::for_each(uint32 hash, ScanDirection direction, FunctionRef<bool(const Place&)> visit) const {
    const Bucket& bucket = buckets_[hash % buckets_.size()];
    const std::size_t full = bucket.blocks.size();
    const bool is_forward = ScanDirectionIsForward(direction);
    // A copy, since adding may move the bucket's own.
    Block rest;
    const std::size_t rest_size = std::copy(bucket.rest.begin(), bucket.rest.end(), rest.begin()) - rest.begin();
    Block room;
    for (std::size_t step = 0; step <= full; ++step) {
        const std::size_t i = is_forward ? step : full - step;
        const std::span<const Place> places =
            i == full ? std::span<const Place>(rest.data(), rest_size) : read_block(bucket.blocks[i], room);
        for (std::size_t j = 0; j < places.size(); ++j) {
            if (const Place& place = places[is_forward ? j : places.size() - 1 - j];
                place.tag == tag_of(hash) && !visit(place)) {
                return;
            }
        }
    }
}

bool KeyPlaces::has(uint32 hash) const {
    bool found = false;
    for_each(hash, BackwardScanDirection, [&](const Place&) { return !(found = true); });
    return found;
}

} // namespace cdc::store
