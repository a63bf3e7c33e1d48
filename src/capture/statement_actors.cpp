#include "capture/statement_actors.hpp"

#include "capture/trigger.hpp"
#include "catalog/settings.hpp"
#include "pg/compat_executor.hpp"
#include "pg/error.hpp"
#include "pg/query_registry.hpp"

extern "C" {
#include "commands/trigger.h"
}

namespace cdc::capture {
namespace {

// The actors of the rows that one statement writes to one table, in their order.
class TableActors {
public:
    // The statement may have written rows under the present actor before the table was watched.
    void note_unseen_rows() { ItemPointerSetInvalid(&present_run({}).last_row); }

    void note(const ItemPointerData& row) { present_run(row).last_row = row; }

    // Null after the last run: another part of the statement has written the table since the actor last changed.
    const char* actor_of_next(Oid table, ItemPointerData row) {
        const auto is_row = [&](ItemPointerData end) {
            return ItemPointerIsValid(&end) && ItemPointerEquals(&end, &row);
        };
        if (const std::size_t next = next_seen(); next < runs_.size() && is_row(runs_[next].first_row)) {
            firing_ = next;
        }
        if (firing_ == runs_.size()) {
            return nullptr;
        }
        const Run& run = runs_[firing_];
        if (!ItemPointerIsValid(&run.last_row) && firing_ + 1 < next_seen()) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     text("cannot tell the actors of the rows that this statement writes to {}", get_rel_name(table)),
                     {.detail = "Two parts of the statement write that partition, and pg_cdc.actor changes in between.",
                      .hint = "Change pg_cdc.actor between statements, or in a BEFORE trigger of the table."});
        }
        firing_ += is_row(run.last_row) ? 1 : 0;
        return run.actor;
    }

private:
    struct Run {
        ItemPointerData first_row; // either end is invalid if it isn't known
        ItemPointerData last_row;
        const char* actor;
    };

    // The next run whose first row is known. Those before it have unseen rows, and may be empty.
    std::size_t next_seen() const {
        std::size_t next = firing_ + 1;
        while (next < runs_.size() && !ItemPointerIsValid(&runs_[next].first_row)) {
            ++next;
        }
        return next;
    }

    Run& present_run(const ItemPointerData& first_row) {
        if (runs_.empty() || std::strcmp(runs_.back().actor, settings::actor) != 0) {
            runs_.push_back({first_row, {}, MemoryContextStrdup(memory_, settings::actor)});
        }
        return runs_.back();
    }

    MemoryContext memory_ = CurrentMemoryContext;
    Vector<Run> runs_;
    std::size_t firing_ = 0;
};

// The actors of a statement during which the actor has changed.
struct StatementActors {
    MemoryContext memory = CurrentMemoryContext;
    Map<Oid, TableActors*> tables;
    int routed_tables = 0;                 // how many of the partitions that it routes rows to have been looked at
    const char* of_later_tables = nullptr; // for the partitions that it opened after the last change; null if present

    const char* actor_of_next(Oid table, const ItemPointerData& row) {
        const auto found = tables.find(table);
        const char* actor = found == tables.end() ? nullptr : found->second->actor_of_next(table, row);
        return actor != nullptr ? actor : of_later_tables;
    }

    void watch(EState& statement, ResultRelInfo& table) {
        for (int i = 0; table.ri_TrigDesc != nullptr && i < table.ri_TrigDesc->numtriggers; ++i) {
            if (Trigger& trigger = table.ri_TrigDesc->triggers[i];
                trigger.tgqual == nullptr && std::strcmp(trigger.tgname, row_trigger) == 0) {
                const pg::InContext scope(memory);
                TableActors*& actors = tables[table.ri_RelationDesc->rd_id];
                actors = actors != nullptr ? actors : pg::make<TableActors>();
                actors->note_unseen_rows();
                pg::compat::QueueWatcher::attach(
                    statement, table, trigger,
                    [](void* own, const ItemPointerData& row) { static_cast<TableActors*>(own)->note(row); }, actors);
            }
        }
    }
};

// The triggers of a foreign key's action fire with those of the statement that caused the action, so the actors of the
// action's rows have to outlast the action. KeyActions lives in TopTransactionContext.
class KeyActions {
public:
    void begin(CommandId action) { latest_ = std::max(latest_.value_or(action), action); }

    void end_actor() {
        const bool has_new_actions = latest_ && (ended_.empty() || ended_.back().last_action < *latest_);
        if (!has_new_actions && interrupted_last_.empty()) {
            return;
        }
        const char* actor = MemoryContextStrdup(TopTransactionContext, settings::actor);
        if (has_new_actions) {
            ended_.push_back({*latest_, actor});
        }
        for (StatementActors* action : interrupted_last_) {
            action->of_later_tables = actor;
        }
        interrupted_last_.clear();
    }

    // For an action that is running while the actor changes.
    StatementActors& interrupt(CommandId action) {
        const pg::InContext scope(TopTransactionContext);
        StatementActors*& actors = interrupted_[action];
        actors = actors != nullptr ? actors : pg::make<StatementActors>();
        actors->of_later_tables = nullptr;
        interrupted_last_.push_back(actors);
        return *actors;
    }

    const char* actor_of_next(CommandId action, Oid table, const ItemPointerData& row) {
        if (const auto found = interrupted_.find(action); found != interrupted_.end()) {
            return found->second->actor_of_next(table, row);
        }
        const auto ended = std::ranges::lower_bound(ended_, action, {}, &EndedActor::last_action);
        return ended == ended_.end() ? nullptr : ended->actor;
    }

private:
    struct EndedActor {
        CommandId last_action;
        const char* actor;
    };

    std::optional<CommandId> latest_;
    Vector<EndedActor> ended_;
    Map<CommandId, StatementActors*> interrupted_;
    Vector<StatementActors*> interrupted_last_;
};

pg::QueryRegistry<KeyActions> transactions_actions; // has one at most

KeyActions* key_actions() {
    return transactions_actions.find([](const KeyActions&) { return true; });
}

bool is_key_action(const EState& statement) {
    return (statement.es_top_eflags & EXEC_FLAG_SKIP_TRIGGERS) != 0;
}

struct RunningStatement {
    CommandId command;
    EState* state; // null for a COPY, which makes its own later
    MemoryContext copy_memory = nullptr;
    MemoryContext memory = CurrentMemoryContext;
    SubTransactionId subtransaction = GetCurrentSubTransactionId();
    StatementActors* actors = nullptr; // null until the actor changes

    // A statement that failed in an SQL function can outlast its subtransaction, with its tables closed.
    void end_actor() {
        if (!SubTransactionIsActive(subtransaction)) {
            return;
        }
        if (state != nullptr) {
            watch_tables(*state);
            return;
        }
        pg::compat::for_each_writing_state(copy_memory, [this](EState& found) {
            if (found.es_plannedstmt == nullptr && found.es_query_cxt->parent == copy_memory) {
                watch_tables(found);
            }
        });
    }

    void watch_tables(EState& statement) {
        const bool is_first = actors == nullptr;
        if (is_key_action(statement)) {
            actors = &key_actions()->interrupt(command);
        } else if (is_first) {
            const pg::InContext scope(memory);
            actors = pg::make<StatementActors>();
        }
        const auto watch = [&](const List* tables, int i) {
            actors->watch(statement, *static_cast<ResultRelInfo*>(list_nth(tables, i)));
        };
        for (int i = 0; is_first && i < list_length(statement.es_opened_result_relations); ++i) {
            watch(statement.es_opened_result_relations, i);
        }
        while (actors->routed_tables < list_length(statement.es_tuple_routing_result_relations)) {
            watch(statement.es_tuple_routing_result_relations, actors->routed_tables++);
        }
    }
};

pg::QueryRegistry<RunningStatement> running_statements;
bool has_actor_changed = false; // under a statement or after an action, at any time in this session

// A rollback gives the actor back after it has closed the failed statements' tables. The statements that go on have
// written nothing since the change of actor that the rollback undoes.
void end_actor() {
    if (!IsTransactionState()) {
        return;
    }
    if (KeyActions* actions = key_actions()) {
        has_actor_changed = true;
        actions->end_actor();
    }
    running_statements.for_each([](RunningStatement& each) {
        has_actor_changed = true;
        each.end_actor();
    });
}

void follow(EState& statement, CommandId command) {
    if (is_key_action(statement)) {
        if (key_actions() == nullptr) {
            const pg::InContext scope(TopTransactionContext);
            transactions_actions.add(pg::make<KeyActions>());
        }
        key_actions()->begin(command);
    }
    const pg::InContext scope(statement.es_query_cxt);
    running_statements.add(pg::make<RunningStatement>(RunningStatement{command, &statement}));
}

bool may_fire_triggers(const EState& statement) {
    for (int i = 0; i < list_length(statement.es_opened_result_relations); ++i) {
        const auto* table = static_cast<ResultRelInfo*>(list_nth(statement.es_opened_result_relations, i));
        if (table->ri_TrigDesc != nullptr || table->ri_RelationDesc->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) {
            return true;
        }
    }
    return false;
}

// HeapTupleHeaderGetCmin() doesn't take a row that COPY FREEZE wrote.
CommandId command_of(HeapTupleHeader row, bool is_deleted) {
    if ((row->t_infomask & HEAP_COMBOCID) == 0) {
        return HeapTupleHeaderGetRawCommandId(row);
    }
    return is_deleted ? HeapTupleHeaderGetCmax(row) : HeapTupleHeaderGetCmin(row);
}

} // namespace

void watch_actor_changes() {
    settings::before_actor_changes = [] { pg::guard([] { end_actor(); }); };
    if (!IsTransactionState() || !ActiveSnapshotSet()) {
        return;
    }
    pg::compat::for_each_writing_state(TopMemoryContext, [](EState& statement) {
        const bool is_copy = statement.es_plannedstmt == nullptr;
        follow(statement, is_copy ? GetActiveSnapshot()->curcid : statement.es_output_cid);
    });
}

void follow_statement(EState& statement) {
    if ((statement.es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY) == 0 && may_fire_triggers(statement)) {
        follow(statement, statement.es_output_cid);
    }
}

void follow_copy(MemoryContext memory) {
    running_statements.add(pg::make<RunningStatement>(RunningStatement{GetCurrentCommandId(false), nullptr, memory}));
}

const char* actor_of_fired_row(const TriggerData& trigger) {
    if (!has_actor_changed) {
        return nullptr;
    }
    HeapTuple row = TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) ? trigger.tg_newtuple : trigger.tg_trigtuple;
    const CommandId command = command_of(row->t_data, TRIGGER_FIRED_BY_DELETE(trigger.tg_event));
    const Oid table = trigger.tg_relation->rd_id;
    if (RunningStatement* statement =
            running_statements.find([command](const RunningStatement& each) { return each.command == command; })) {
        if (statement->actors == nullptr) {
            return nullptr;
        }
        if (statement->state != nullptr) {
            statement->watch_tables(*statement->state); // for the partitions that it opened after the last change
        }
        return statement->actors->actor_of_next(table, row->t_self);
    }
    KeyActions* actions = key_actions();
    return actions == nullptr ? nullptr : actions->actor_of_next(command, table, row->t_self);
}

} // namespace cdc::capture
