#include "pg/memory.hpp"

namespace cdc::arena {

void* current() noexcept {
    return CurrentMemoryContext;
}

void* allocate(void* arena, std::size_t bytes) {
    void* block = AllocHugeSizeIsValid(bytes) ? MemoryContextAllocExtended(static_cast<MemoryContext>(arena), bytes,
                                                                           MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM)
                                              : nullptr;
    if (block == nullptr) {
        throw std::bad_alloc();
    }
    return block;
}

void release(void* block) noexcept {
    if (block != nullptr) {
        pfree(block);
    }
}

} // namespace cdc::arena

namespace cdc::pg {

MemoryContext create_context(MemoryContext parent) {
    return AllocSetContextCreateInternal(parent, "pg_cdc", ALLOCSET_DEFAULT_SIZES);
}

} // namespace cdc::pg
