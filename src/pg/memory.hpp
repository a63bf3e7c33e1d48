// Memory contexts. After an error the server restores the current context and frees these with their parent.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

// Makes a context current for a scope.
class InContext {
public:
    explicit InContext(MemoryContext context) : previous_(MemoryContextSwitchTo(context)) {}
    ~InContext() { MemoryContextSwitchTo(previous_); }
    InContext(const InContext&) = delete;
    InContext& operator=(const InContext&) = delete;

private:
    MemoryContext previous_;
};

MemoryContext create_context(MemoryContext parent);

// A child of the current context that ends with the scope: for what one row or one step allocates.
class Scratch {
public:
    Scratch() : context_(create_context(CurrentMemoryContext)) {}
    ~Scratch() { MemoryContextDelete(context_); }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    operator MemoryContext() const { return context_; }
    void reset() const { MemoryContextReset(context_); }

private:
    MemoryContext context_;
};

// An object that lives as long as the current context, and whose destructor never runs.
template <class T, class... Arguments>
T* make(Arguments&&... arguments) {
    return new (palloc(sizeof(T))) T(std::forward<Arguments>(arguments)...);
}

// A structure in shared memory, zeroed when first asked for, that lasts until the server restarts. It needs no
// preloading, and no room in the server's own segment.
void* shared_memory(const char* name, std::size_t bytes);

} // namespace cdc::pg
