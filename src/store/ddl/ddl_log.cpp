#include "store/ddl/ddl_log.hpp"

#include "capture/commit_log.hpp"
#include "capture/transaction.hpp"
#include "catalog/writer.hpp"
#include "core/ascii.hpp"
#include "pg/error.hpp"

extern "C" {
#include "parser/parser.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
}

namespace cdc::store {
namespace {

Node* running_command = nullptr;

void stamp_ddl(ObjectId id, Lsn lsn, int64 /*argument*/) {
    catalog::execute("UPDATE cdc.ddl_log SET (ddl_lsn, ddl_time) = ($2, $3) WHERE object_id = $1 AND ddl_lsn IS NULL",
                     {id, lsn, pg::Timestamp{lsn}});
}

// One statement of a script, with its semicolon if it has one.
String statement_in(StringView script, int location, int length) {
    const StringView rest = script.substr(std::max(location, 0));
    return trimmed(length > 0 ? rest.substr(0, length + 1) : rest);
}

// The statements of a script that pass a test; none if it can't be parsed.
Strings statements_where(const String& script, bool (*passes)(Node*)) {
    const List* parsed = NIL;
    pg::attempt([&] { parsed = raw_parser(script.c_str(), RAW_PARSE_DEFAULT); });
    Strings statements;
    for (int i = 0; i < list_length(parsed); ++i) {
        if (const auto* raw = static_cast<RawStmt*>(list_nth(parsed, i)); passes(raw->stmt)) {
            statements.push_back(statement_in(script, raw->stmt_location, raw->stmt_len));
        }
    }
    return statements;
}

// Running CREATE TABLE alters its parse tree, so that command is recognized by the table's name.
bool is_running_command(Node* parsed) {
    if (IsA(parsed, CreateStmt) && IsA(running_command, CreateStmt)) {
        return std::strcmp(reinterpret_cast<CreateStmt*>(parsed)->relation->relname,
                           reinterpret_cast<CreateStmt*>(running_command)->relation->relname) == 0;
    }
    return equal(parsed, running_command);
}

std::optional<String> command_from_client() {
    const List* statements = ActivePortal == nullptr ? NIL : ActivePortal->stmts;
    const auto* planned = statements == NIL ? nullptr : static_cast<PlannedStmt*>(linitial(statements));
    if (planned == nullptr || planned->utilityStmt == nullptr || !is_running_command(planned->utilityStmt)) {
        return std::nullopt;
    }
    return statement_in(ActivePortal->sourceText, planned->stmt_location, planned->stmt_len);
}

// A function's statement is known only to the context of errors, whose first entry quotes it.
std::optional<String> command_from_function() {
    const char* stack = GetErrorContextStack();
    const StringView context = stack == nullptr ? "" : stack;
    const std::size_t start = context.find('"') + 1;
    for (std::size_t end = context.find("\"\n", start); end != StringView::npos; end = context.find("\"\n", end + 1)) {
        if (const Strings found = statements_where(context.substr(start, end - start), is_running_command);
            !found.empty()) {
            return found.front();
        }
    }
    return std::nullopt;
}

bool may_change_table(Node* statement) {
    constexpr std::array kinds{T_AlterTableStmt, T_RenameStmt, T_AlterObjectSchemaStmt, T_AlterDomainStmt, T_DropStmt,
                               T_CreateStmt,     T_ViewStmt};
    return contains(kinds, nodeTag(statement));
}

} // namespace

void with_running_command(Node* statement, FunctionRef<void()> follow) {
    pg::with_value(running_command, statement, follow);
}

void log_ddl(ObjectId id) {
    std::optional<String> command = command_from_client();
    command = command ? command : command_from_function();
    catalog::insert("ddl_log", {id, pg::Timestamp{GetCurrentTimestamp()}, std::optional<int64>(),
                                command.value_or(CreateCommandName(running_command)), capture::current_author().login});
    capture::at_commit(id, stamp_ddl);
}

void trim_ddl_log(ObjectId id) {
    for (const pg::Row& row : catalog::query("SELECT DISTINCT command FROM cdc.ddl_log WHERE object_id = $1", {id})) {
        const auto script = row.get<String>(0);
        if (statements_where(script, [](Node*) { return true; }).size() > 1) {
            catalog::execute("UPDATE cdc.ddl_log SET command = $3 WHERE object_id = $1 AND command = $2",
                             {id, script, join(statements_where(script, may_change_table), "\n")});
        }
    }
}

} // namespace cdc::store
