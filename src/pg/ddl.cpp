#include "pg/ddl.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"

extern "C" {
#include "commands/event_trigger.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/evtcache.h"
}

namespace cdc::pg {
namespace {

// The server fires no trigger for the start, the end or the drops of a subcommand. A state of its own keeps it out of
// the lists of a user's command that is under way.
void run_as_subcommand(PlannedStmt* command, const Sql& statement) {
    const bool has_state = EventTriggerBeginCompleteQuery();
    ErrorData* error = catch_error([&] {
        ProcessUtility(command, statement.c_str(), false, PROCESS_UTILITY_SUBCOMMAND, nullptr, nullptr, None_Receiver,
                       nullptr);
    });
    if (has_state) {
        EventTriggerEndCompleteQuery();
    }
    if (error != nullptr) {
        ReThrowError(error);
    }
}

} // namespace

bool is_generating = false;

void start_generating() {
    set_config_option("pg_cdc.generating", "on", PGC_INTERNAL, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

bool run_if_ddl(const Sql& statement) {
    const Scratch memory;
    const InContext scope(memory);
    const List* parsed = pg_parse_query(statement.c_str());
    auto* raw = list_length(parsed) == 1 ? static_cast<RawStmt*>(linitial(parsed)) : nullptr;
    if (raw == nullptr || GetCommandLogLevel(raw->stmt) != LOGSTMT_DDL) {
        return false;
    }
    // Only the role of a replica keeps users' table_rewrite triggers from firing. Taking it drops every cached plan.
    const LocalSettings settings;
    if (IsA(raw->stmt, AlterTableStmt) && list_length(EventCacheLookup(EVT_TableRewrite)) > 1) {
        settings.set("session_replication_role", "replica");
    }
    CommandCounterIncrement();
    PushActiveSnapshot(GetTransactionSnapshot());
    List* queries = pg_analyze_and_rewrite_fixedparams(raw, statement.c_str(), nullptr, 0, nullptr);
    run_as_subcommand(static_cast<PlannedStmt*>(linitial(pg_plan_queries(queries, statement.c_str(), 0, nullptr))),
                      statement);
    PopActiveSnapshot();
    CommandCounterIncrement();
    return true;
}

} // namespace cdc::pg
