#include "store/time_travel/commands.hpp"

#include "pg/error.hpp"
#include "store/past/past_checks.hpp"
#include "store/time_travel/present.hpp"

extern "C" {
#include "catalog/objectaccess.h"
#include "commands/copy.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
}

namespace cdc::store {
namespace {

ProcessUtility_hook_type next_as_of_utility = nullptr;
object_access_hook_type next_as_of_access = nullptr;

constexpr std::array commands_of_queries{
    T_CallStmt,          T_ClosePortalStmt, T_ConstraintsSetStmt, T_CopyStmt,    T_CreateTableAsStmt,
    T_DeclareCursorStmt, T_DoStmt,          T_ExecuteStmt,        T_ExplainStmt, T_FetchStmt,
    T_PrepareStmt,       T_TransactionStmt, T_TruncateStmt};

bool forbids_captured_writes() {
    return session_as_of() && (!is_held_to_present() || is_guarding_statement()) && catalog::is_installed();
}

// Nothing in a materialized view would tell its readers which time it shows.
void refuse_to_materialize(const Node* command) {
    const RangeVar* view = nullptr;
    if (IsA(command, ExplainStmt)) {
        const Node* explained = reinterpret_cast<const ExplainStmt*>(command)->query;
        command = IsA(explained, Query) ? reinterpret_cast<const Query*>(explained)->utilityStmt : nullptr;
    }
    if (command != nullptr && IsA(command, RefreshMatViewStmt)) {
        const auto* refresh = reinterpret_cast<const RefreshMatViewStmt*>(command);
        view = refresh->skipData ? nullptr : refresh->relation;
    } else if (command != nullptr && IsA(command, CreateTableAsStmt)) {
        const auto* create = reinterpret_cast<const CreateTableAsStmt*>(command);
        view = create->objtype != OBJECT_MATVIEW || create->into->skipData ? nullptr : create->into->rel;
    }
    if (view != nullptr && effective_as_of()) {
        pg::fail(ERRCODE_READ_ONLY_SQL_TRANSACTION,
                 text("cannot fill materialized view \"{}\" while reading the past", view->relname),
                 {.hint = "Use CREATE TABLE AS, or call cdc_set_as_of(NULL) first."});
    }
}

// COPY (SELECT ... FROM ONLY table) TO, as the server itself makes it for a table with row security.
PlannedStmt* as_copy_of_query(const PlannedStmt* command, Oid table) {
    auto* result = static_cast<PlannedStmt*>(copyObjectImpl(command));
    auto* copy = reinterpret_cast<CopyStmt*>(result->utilityStmt);
    const pg::OpenRelation relation(table, NoLock);
    SelectStmt* select = makeNode(SelectStmt);
    const List* numbers = CopyGetAttnums(relation->rd_att, relation, copy->attlist);
    for (int i = 0; i < list_length(numbers); ++i) {
        ColumnRef* column = makeNode(ColumnRef);
        column->fields =
            lappend(NIL, makeString(get_attname(table, static_cast<AttrNumber>(list_nth_int(numbers, i)), false)));
        ResTarget* target = makeNode(ResTarget);
        target->val = reinterpret_cast<Node*>(column);
        column->location = target->location = -1;
        select->targetList = lappend(select->targetList, target);
    }
    RangeVar* name = makeRangeVar(get_namespace_name(relation->rd_rel->relnamespace), get_rel_name(table), -1);
    name->inh = false;
    select->fromClause = lappend(NIL, name);
    copy->query = reinterpret_cast<Node*>(select);
    copy->relation = nullptr;
    copy->attlist = NIL;
    return result;
}

// The server refuses to copy from the kinds of relation that this leaves alone.
PlannedStmt* adapt_copy(PlannedStmt* command) {
    const auto* copy = reinterpret_cast<CopyStmt*>(command->utilityStmt);
    if (copy->relation == nullptr || !(copy->is_from ? forbids_captured_writes() : effective_as_of().has_value())) {
        return command;
    }
    const Oid table = RangeVarGetRelid(copy->relation, copy->is_from ? RowExclusiveLock : AccessShareLock, false);
    if (copy->is_from) {
        require_uncaptured(table, "change");
        return command;
    }
    const char kind = get_rel_relkind(table);
    return (kind == RELKIND_RELATION || kind == RELKIND_MATVIEW) && !past_of(table).is_timeless
               ? as_copy_of_query(command, table)
               : command;
}

void run_command(PlannedStmt* command, FunctionRef<void(PlannedStmt*)> run) {
    const Node* statement = command->utilityStmt;
    refuse_to_materialize(statement);
    if (contains(commands_of_queries, nodeTag(statement))) {
        run(IsA(statement, CopyStmt) ? adapt_copy(command) : command);
    } else {
        run_in_present([&] { run(command); });
    }
}

} // namespace

void watch_commands_as_of() {
    next_as_of_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = [](PlannedStmt* command, auto... rest) {
        const auto run = [&](PlannedStmt* adapted) { next_as_of_utility(adapted, rest...); };
        session_as_of() ? pg::guard([&] { run_command(command, run); }) : run(command);
    };
    // The server tells of each table that a TRUNCATE reaches, also by CASCADE.
    next_as_of_access = object_access_hook;
    object_access_hook = [](ObjectAccessType access, Oid catalog, Oid object, int part, void* argument) {
        if (next_as_of_access != nullptr) {
            next_as_of_access(access, catalog, object, part, argument);
        }
        if (access == OAT_TRUNCATE && forbids_captured_writes()) {
            pg::guard([object] { require_uncaptured(object, "change"); });
        }
    };
}

} // namespace cdc::store
