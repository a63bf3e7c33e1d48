#include "catalog/cache.hpp"

namespace cdc::catalog {
namespace {

struct Entry {
    const void* value;
    MemoryContext context;
    const Vector<Oid>* watched;
    bool valid;
};

using Entries = Map<std::pair<const void*, Oid>, Entry>;

Entries* entries = nullptr;
uint64 invalidations = 0;
bool has_invalid_entries = false;

// May run outside a transaction and in the middle of a lookup, so it only marks.
void on_invalidation(Datum /*argument*/, Oid relation) noexcept {
    // Under debug_discard_caches every lock resets all caches, so a build that started again for that would never end.
    if (relation != InvalidOid || debug_discard_caches == 0) {
        ++invalidations;
    }
    for (auto& [key, entry] : *entries) {
        if (relation == InvalidOid || contains(*entry.watched, relation)) {
            entry.valid = false;
            has_invalid_entries = true;
        }
    }
}

void drop_invalid_entries() {
    has_invalid_entries = false;
    for (auto entry = entries->begin(); entry != entries->end();) {
        if (entry->second.valid) {
            ++entry;
        } else {
            MemoryContextSetParent(entry->second.context, TopTransactionContext);
            entry = entries->erase(entry);
        }
    }
}

} // namespace

const void* CacheBase::lookup(Oid key, FunctionRef<const void*(Vector<Oid>&)> build) const {
    if (entries == nullptr) {
        const pg::InContext session(CacheMemoryContext);
        entries = pg::make<Entries>();
        CacheRegisterRelcacheCallback(on_invalidation, 0);
    }
    if (has_invalid_entries) {
        drop_invalid_entries();
    }
    if (const auto found = entries->find(Entries::key_type{this, key}); found != entries->end()) {
        return found->second.value;
    }
    // Building takes locks, which can bring invalidations; what was built across one is built again.
    for (;;) {
        const uint64 seen = invalidations;
        MemoryContext context = pg::create_context(CurrentMemoryContext);
        Entry entry{nullptr, context, nullptr, true};
        {
            const pg::InContext own(context);
            auto* watched = pg::make<Vector<Oid>>();
            watched->push_back(key);
            entry.watched = watched;
            entry.value = build(*watched);
        }
        if (entry.value != nullptr && seen == invalidations) {
            entries->emplace(Entries::key_type{this, key}, entry);
            MemoryContextSetParent(context, CacheMemoryContext);
            return entry.value;
        }
        MemoryContextDelete(context);
        if (seen == invalidations) {
            return nullptr;
        }
    }
}

} // namespace cdc::catalog
