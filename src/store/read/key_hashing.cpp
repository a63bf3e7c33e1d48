#include "store/read/key_hashing.hpp"

extern "C" {
#include "common/hashfn.h"
#include "utils/typcache.h"
}

namespace cdc::store {

KeyHash KeyHash::of_whole_key(const catalog::Instance& instance) {
    KeyHash hash;
    for (const int i : instance.key_indexes()) {
        const Oid type = instance.columns[i].type.base().type;
        if (const Oid function = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC)->hash_proc;
            function != InvalidOid) {
            hash.add(instance, i, function);
        }
    }
    return hash;
}

void KeyHash::add(const catalog::Instance& instance, int column, Oid function) {
    parts_.push_back({column, instance.columns[column].type.collation, {}});
    fmgr_info(function, &parts_.back().function);
}

uint32 KeyHash::Part::add_to(uint32 hash, Datum value, bool is_null) const {
    return is_null ? hash : hash_combine(hash, DatumGetUInt32(FunctionCall1Coll(&function, collation, value)));
}

uint32 KeyHash::of(const capture::Image& image) const {
    uint32 hash = 0;
    for (const Part& part : parts_) {
        hash = part.add_to(hash, image.values[part.column], image.nulls[part.column]);
    }
    return hash;
}

uint32 KeyHash::of(TupleTableSlot* row, const Vector<int>& positions) const {
    uint32 hash = 0;
    for (const Part& part : parts_) {
        bool is_null = false;
        const Datum value = slot_getattr(row, positions[part.column] + 1, &is_null);
        hash = part.add_to(hash, value, is_null);
    }
    return hash;
}

KeyHash KeyHash::copy(const catalog::Instance& instance) const {
    KeyHash result;
    for (const Part& part : parts_) {
        result.add(instance, part.column, part.function.fn_oid);
    }
    return result;
}

bool KeyHash::operator==(const KeyHash& other) const {
    return std::ranges::equal(parts_, other.parts_, [](const Part& a, const Part& b) {
        return a.column == b.column && a.function.fn_oid == b.function.fn_oid;
    });
}

uint32 KeyBitmap::hash_of(const capture::Image& key) const {
    per_key_.reset();
    const pg::InContext scope(per_key_);
    return hash_.of(key);
}

void KeyBitmap::add(const capture::Image& key) {
    const uint32 hash = hash_of(key);
    bits_[hash / 64 % words] |= uint64{1} << (hash % 64);
}

bool KeyBitmap::may_have(const capture::Image& key) const {
    const uint32 hash = hash_of(key);
    return (bits_[hash / 64 % words] >> (hash % 64) & 1U) != 0;
}

} // namespace cdc::store
