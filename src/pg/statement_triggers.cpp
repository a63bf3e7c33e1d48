#include "pg/statement_triggers.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/fmgroids.h"
}

namespace cdc::pg {
namespace {

// The check of a deferrable unique index stays, since only the function that writes the row knows when to queue it.
TriggerDesc* without_after_triggers(TriggerDesc* all) {
    TriggerDesc* rest = CopyTriggerDesc(all);
    for (Trigger& trigger : std::span(rest->triggers, rest->numtriggers)) {
        if (TRIGGER_FOR_AFTER(trigger.tgtype) && trigger.tgfoid != F_UNIQUE_KEY_RECHECK) {
            trigger.tgenabled = TRIGGER_DISABLED;
        }
    }
    return rest;
}

} // namespace

bool StatementTriggers::watch_inserted_rows(Relation table) {
    const TriggerDesc* triggers = table->trigdesc;
    return triggers != nullptr &&
           (triggers->trig_insert_before_row || triggers->trig_insert_after_row || triggers->trig_insert_new_table);
}

void StatementTriggers::prepare() {
    const InContext query(state_->es_query_cxt);
    for (const CmdType command : {CMD_INSERT, CMD_UPDATE, CMD_DELETE}) {
        state_of(command).transitions =
            MakeTransitionCaptureState(table_->ri_TrigDesc, table_->ri_RelationDesc->rd_id, command);
    }
}

void StatementTriggers::begin(CmdType command) {
    if (table_->ri_TrigDesc == nullptr || std::exchange(state_of(command).has_begun, true)) {
        return;
    }
    const InContext query(state_->es_query_cxt);
    if (command == CMD_INSERT) {
        ExecBSInsertTriggers(state_, table_);
    } else if (command == CMD_UPDATE) {
        ExecBSUpdateTriggers(state_, table_);
    } else {
        ExecBSDeleteTriggers(state_, table_);
    }
}

void StatementTriggers::write_row(CmdType command, ItemPointer old_row, TupleTableSlot* new_row,
                                  FunctionRef<void()> write) {
    begin(command);
    TransitionCaptureState* transitions = state_of(command).transitions;
    if (transitions == nullptr) {
        write();
        return;
    }
    // `write` would queue the AFTER ROW triggers without their transition tables.
    if (without_after_triggers_ == nullptr) {
        without_after_triggers_ = without_after_triggers(table_->ri_TrigDesc);
    }
    std::swap(table_->ri_TrigDesc, without_after_triggers_);
    write();
    std::swap(table_->ri_TrigDesc, without_after_triggers_);
    if (command == CMD_INSERT) {
        ExecARInsertTriggers(state_, table_, new_row, NIL, transitions);
    } else if (command == CMD_UPDATE) {
        ExecARUpdateTriggers(state_, table_, nullptr, nullptr, old_row, nullptr, new_row, NIL, transitions, false);
    } else {
        ExecARDeleteTriggers(state_, table_, old_row, nullptr, transitions, false);
    }
}

void StatementTriggers::finish() {
    if (delete_.has_begun) {
        ExecASDeleteTriggers(state_, table_, delete_.transitions);
    }
    if (update_.has_begun) {
        ExecASUpdateTriggers(state_, table_, update_.transitions);
    }
    if (insert_.has_begun) {
        ExecASInsertTriggers(state_, table_, insert_.transitions);
    }
}

} // namespace cdc::pg
