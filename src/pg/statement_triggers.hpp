// The triggers that the server's row-by-row writing functions leave out: those that fire for a statement, and those
// that read transition tables.
#pragma once

#include "pg/server.hpp"

struct TransitionCaptureState;

namespace cdc::pg {

// The writes of one command to one table count as one statement, which begins with the first of them.
class StatementTriggers {
public:
    StatementTriggers(ResultRelInfo* table, EState* state) : table_(table), state_(state) {}

    // Whether a trigger wants to see each inserted row.
    static bool watch_inserted_rows(Relation table);

    // Ties the transition tables to the query that has just begun, whichever is the innermost when a row is written.
    void prepare();

    // Fires the BEFORE STATEMENT triggers, unless this command has begun.
    void begin(CmdType command);

    // Has `write` change one row, and adds that row to the transition tables. An insert has no `old_row`, and a delete
    // no `new_row`.
    void write_row(CmdType command, ItemPointer old_row, TupleTableSlot* new_row, FunctionRef<void()> write);

    // Queues the AFTER STATEMENT triggers of the commands that have begun.
    void finish();

private:
    struct Command {
        bool has_begun = false;
        TransitionCaptureState* transitions = nullptr;
    };

    Command& state_of(CmdType command) {
        return command == CMD_INSERT ? insert_ : command == CMD_UPDATE ? update_ : delete_;
    }

    ResultRelInfo* table_;
    EState* state_;
    Command insert_;
    Command update_;
    Command delete_;
    TriggerDesc* without_after_triggers_ = nullptr;
};

} // namespace cdc::pg
