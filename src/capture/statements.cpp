#include "capture/statements.hpp"

#include "capture/row_buffer.hpp"
#include "capture/inline_capture.hpp"
#include "capture/statement_actors.hpp"
#include "capture/trigger.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "tcop/utility.h"
}

namespace cdc::capture {
namespace {

ExecutorStart_hook_type next_start = nullptr;
ExecutorFinish_hook_type next_finish = nullptr;
ProcessUtility_hook_type next_utility = nullptr;

// Adds the server's call records for a table's row trigger. False if other code may run between its firings.
bool find_firings(const ResultRelInfo& table, Vector<FmgrInfo*>& calls) {
    for (int i = 0; table.ri_TrigDesc != nullptr && i < table.ri_TrigDesc->numtriggers; ++i) {
        const Trigger& trigger = table.ri_TrigDesc->triggers[i];
        if (!TRIGGER_FOR_AFTER(trigger.tgtype) || trigger.tgenabled == TRIGGER_DISABLED ||
            (trigger.tgtype & TRIGGER_TYPE_EVENT_MASK) == TRIGGER_TYPE_TRUNCATE) {
            continue;
        }
        if (!is_row_trigger(trigger)) {
            return false;
        }
        fmgr_info(trigger.tgfoid, &table.ri_TrigFunctions[i]);
        calls.push_back(&table.ri_TrigFunctions[i]);
    }
    return true;
}

// Rows may wait for the end of the statement's AFTER triggers only if no trigger could look for them, so the capture
// triggers must be the only ones. Null if the rows can't wait.
RowBuffer* buffer_firings(const EState& statement) {
    const pg::InContext scope(statement.es_query_cxt);
    Vector<FmgrInfo*> calls;
    for (const List* tables : {statement.es_opened_result_relations, statement.es_tuple_routing_result_relations}) {
        for (int i = 0; i < list_length(tables); ++i) {
            if (!find_firings(*static_cast<ResultRelInfo*>(list_nth(tables, i)), calls)) {
                return nullptr;
            }
        }
    }
    RowBuffer* buffer = calls.empty() ? nullptr : pg::make<RowBuffer>();
    for (FmgrInfo* call : calls) {
        fire_into(*call, buffer);
    }
    return buffer;
}

void start_statement(QueryDesc* query, int flags) {
    next_start(query, flags);
    if (query->estate->es_opened_result_relations != NIL && !begin_inline_capture(*query)) {
        follow_statement(*query->estate);
    }
}

// The server fires a statement's AFTER triggers here, except those of a foreign key's action, which fire with the
// statement that caused the action. Nothing is buffered beside a WITH clause, whose writes have yet to finish.
void finish_statement(QueryDesc* query) {
    finish_inline_capture(*query);
    const EState& statement = *query->estate;
    const bool is_bulk = statement.es_processed >= RowBuffer::fewest_rows && statement.es_auxmodifytables == NIL &&
                         (statement.es_top_eflags & EXEC_FLAG_SKIP_TRIGGERS) == 0;
    RowBuffer* buffer = is_bulk ? buffer_firings(statement) : nullptr;
    next_finish(query);
    if (buffer != nullptr) {
        buffer->flush();
    }
}

bool is_copy_from(const Node* statement) {
    return IsA(statement, CopyStmt) && reinterpret_cast<const CopyStmt*>(statement)->is_from;
}

template <class... Rest>
void run_utility(PlannedStmt* statement, Rest... rest) {
    if (!is_copy_from(statement->utilityStmt)) {
        next_utility(statement, rest...);
        return;
    }
    MemoryContext memory = CurrentMemoryContext;
    const pg::Scratch while_copying;
    {
        const pg::InContext scope(while_copying);
        follow_copy(memory);
    }
    next_utility(statement, rest...);
}

} // namespace

void watch_statements() {
    watch_actor_changes();
    next_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = [](auto... arguments) { pg::guard([=] { run_utility(arguments...); }); };
    next_start = ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = [](QueryDesc* query, int flags) { pg::guard([=] { start_statement(query, flags); }); };
    next_finish = ExecutorFinish_hook != nullptr ? ExecutorFinish_hook : standard_ExecutorFinish;
    ExecutorFinish_hook = [](QueryDesc* query) { pg::guard([query] { finish_statement(query); }); };
}

} // namespace cdc::capture
