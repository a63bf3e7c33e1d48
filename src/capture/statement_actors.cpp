#include "capture/statement_actors.hpp"

#include "capture/route.hpp"
#include "catalog/settings.hpp"
#include "pg/error.hpp"
#include "pg/query_registry.hpp"

extern "C" {
#include "commands/progress.h"
#include "utils/backend_status.h"
}

namespace cdc::capture {
namespace {

class RunningStatement {
public:
    // A COPY has no executor state that can be reached, and reports its count as its progress.
    RunningStatement(Oid table, CommandId command, const EState* state)
        : table_(table), command_(command), state_(state) {}

    bool is(CommandId command) const { return command == command_; }

    void end_run(const char* actor) {
        const uint64 written = rows_written();
        if (written <= (runs_.empty() ? 0 : runs_.back().end)) {
            return;
        }
        if (!runs_.empty() && std::strcmp(runs_.back().actor, actor) == 0) {
            runs_.back().end = written;
        } else {
            runs_.push_back({written, MemoryContextStrdup(memory_, actor)});
        }
    }

    const char* next_actor(bool is_counted) {
        while (run_ < runs_.size() && runs_[run_].end <= fired_) {
            ++run_;
        }
        fired_ += is_counted ? 1 : 0;
        return run_ < runs_.size() && fires_for_each_row() ? runs_[run_].actor : nullptr;
    }

private:
    struct Run {
        uint64 end;
        const char* actor;
    };

    uint64 rows_written() const {
        if (state_ != nullptr) {
            return state_->es_processed;
        }
        const bool is_reported = MyBEEntry != nullptr && MyBEEntry->st_progress_command == PROGRESS_COMMAND_COPY &&
                                 MyBEEntry->st_progress_command_target == table_;
        return is_reported ? MyBEEntry->st_progress_param[PROGRESS_COPY_TUPLES_PROCESSED] : 0;
    }

    // It doesn't where only some partitions of the statement's table are captured.
    bool fires_for_each_row() {
        if (!is_captured_.has_value()) {
            is_captured_ = instance_of(table_) != 0;
        }
        return *is_captured_;
    }

    Oid table_;
    CommandId command_;
    const EState* state_;
    MemoryContext memory_ = CurrentMemoryContext;
    Vector<Run> runs_;
    std::size_t run_ = 0;
    uint64 fired_ = 0;
    std::optional<bool> is_captured_;
};

pg::QueryRegistry<RunningStatement> running_statements;

} // namespace

void watch_actor_changes() {
    settings::before_actor_changes = [] {
        pg::guard([] { running_statements.for_each([](RunningStatement& each) { each.end_run(settings::actor); }); });
    };
}

// The server doesn't count what a WITH clause writes, and a foreign key's action leaves its triggers to its cause.
void follow_statement(const QueryDesc& query) {
    if (!IsA(query.planstate, ModifyTableState) || query.plannedstmt->hasModifyingCTE ||
        (query.estate->es_top_eflags & (EXEC_FLAG_EXPLAIN_ONLY | EXEC_FLAG_SKIP_TRIGGERS)) != 0) {
        return;
    }
    if (Relation table = reinterpret_cast<const ModifyTableState*>(query.planstate)->rootResultRelInfo->ri_RelationDesc;
        table->trigdesc != nullptr) {
        const pg::InContext scope(query.estate->es_query_cxt);
        running_statements.add(pg::make<RunningStatement>(table->rd_id, query.snapshot->curcid, query.estate));
    }
}

void follow_copy(Oid table) {
    running_statements.add(pg::make<RunningStatement>(table, GetActiveSnapshot()->curcid, nullptr));
}

const char* actor_of_fired_row(bool is_counted) {
    const CommandId command = ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : InvalidCommandId;
    RunningStatement* statement =
        running_statements.find([command](const RunningStatement& each) { return each.is(command); });
    return statement == nullptr ? nullptr : statement->next_actor(is_counted);
}

} // namespace cdc::capture
