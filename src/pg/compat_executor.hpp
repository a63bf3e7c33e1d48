// Two things that the executor has no hook for. Check compat_executor.cpp against CreateExecutorState() and
// TriggerEnabled() for each new version of PostgreSQL.
#pragma once

#include "pg/memory.hpp"

namespace cdc::pg::compat {

// Visits the executor states that have opened a table for writing, anywhere below a memory context. That reaches the
// state of a COPY, and of a statement that began before the library was loaded.
void for_each_writing_state(MemoryContext top, FunctionRef<void(EState&)> visit);

// Is told of each row for which a running statement queues an AFTER trigger, by standing in as its WHEN condition.
class QueueWatcher {
public:
    // `row` is the position of the new row or, if there is none, of the old one.
    using Listener = void (*)(void* argument, const ItemPointerData& row);

    // The trigger must be of the table's own copy of its triggers, and have no condition.
    static void attach(EState& statement, ResultRelInfo& table, Trigger& trigger, Listener listener, void* argument);

private:
    static Datum evaluate(ExprState* condition, ExprContext* rows, bool* is_null);

    ExprState condition_{};
    Listener listener_ = nullptr;
    void* argument_ = nullptr;
};

} // namespace cdc::pg::compat
