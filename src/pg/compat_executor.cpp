#include "pg/compat_executor.hpp"

#include "pg/error.hpp"

namespace cdc::pg::compat {
namespace {

// An executor state is the first thing in its memory context, whose first block follows the context's own header.
std::ptrdiff_t offset_of_state() {
    static std::ptrdiff_t offset = 0;
    if (offset == 0) {
        const InContext scope(TopMemoryContext);
        EState* sample = CreateExecutorState();
        offset = reinterpret_cast<char*>(sample) - reinterpret_cast<char*>(sample->es_query_cxt);
        FreeExecutorState(sample);
    }
    return offset;
}

EState* state_in(MemoryContext context) {
    if (!IsA(context, AllocSetContext) || context->isReset || std::strcmp(context->name, "ExecutorState") != 0) {
        return nullptr;
    }
    auto* state = reinterpret_cast<EState*>(reinterpret_cast<char*>(context) + offset_of_state());
    return IsA(state, EState) && state->es_query_cxt == context ? state : nullptr;
}

} // namespace

void for_each_writing_state(MemoryContext top, FunctionRef<void(EState&)> visit) {
    for (MemoryContext child = top->firstchild; child != nullptr; child = child->nextchild) {
        EState* state = state_in(child);
        if (state != nullptr && state->es_opened_result_relations != NIL) {
            visit(*state);
        }
        // The state of PL/pgSQL's simple expressions has no plan, and keeps what failed statements left behind.
        if (state == nullptr || state->es_plannedstmt != nullptr) {
            for_each_writing_state(child, visit);
        }
    }
}

// The server parses the text of a condition only if it finds no compiled one.
void QueueWatcher::attach(EState& statement, ResultRelInfo& table, Trigger& trigger, Listener listener,
                          void* argument) {
    const InContext scope(statement.es_query_cxt);
    auto* watcher = make<QueueWatcher>();
    watcher->condition_.type = T_ExprState;
    watcher->condition_.flags = EEO_FLAG_IS_QUAL;
    watcher->condition_.evalfunc = evaluate;
    watcher->condition_.evalfunc_private = watcher;
    watcher->listener_ = listener;
    watcher->argument_ = argument;
    table.ri_TrigWhenExprs[&trigger - table.ri_TrigDesc->triggers] = &watcher->condition_;
    trigger.tgqual = pstrdup("<>");
}

Datum QueueWatcher::evaluate(ExprState* condition, ExprContext* rows, bool* is_null) {
    const auto* watcher = static_cast<const QueueWatcher*>(condition->evalfunc_private);
    const TupleTableSlot* row = rows->ecxt_outertuple != nullptr ? rows->ecxt_outertuple : rows->ecxt_innertuple;
    guard([&] { watcher->listener_(watcher->argument_, row->tts_tid); });
    *is_null = false;
    return BoolGetDatum(true);
}

} // namespace cdc::pg::compat
