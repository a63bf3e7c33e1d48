#include "store/time_travel/present.hpp"

#include "catalog/access.hpp"
#include "pg/compat_query.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/views/policy_plan.hpp"

extern "C" {
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "utils/fmgrprotos.h"
}

namespace cdc::store {
namespace {

needs_fmgr_hook_type next_needs_hook = nullptr;
fmgr_hook_type next_call_hook = nullptr;

int present_depth = 0;                                   // of DDL and of pg_cdc's calls
SubTransactionId policy_began = InvalidSubTransactionId; // where the outermost running function of a policy was called
bool planner_keeps_calls = false;

// False for the server's own functions.
bool function_passes(Oid function, bool (*test)(HeapTuple row, const FormData_pg_proc& entry)) {
    HeapTuple row = function < FirstNormalObjectId ? nullptr : SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (row == nullptr) {
        return false;
    }
    const bool passes = pg::guard([&] { return test(row, *reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))); });
    ReleaseSysCache(row);
    return passes;
}

String function_field(HeapTuple row, AttrNumber number) {
    bool is_null = false;
    const Datum value = SysCacheGetAttr(PROCOID, row, number, &is_null);
    return is_null ? String() : pg::from_datum<String>(value);
}

bool is_of_library(HeapTuple row, const FormData_pg_proc& entry) {
    return entry.prolang == ClanguageId && function_field(row, Anum_pg_proc_probin).view().ends_with("/pg_cdc");
}

// Whether a function is a user's, and may read tables.
bool may_query(HeapTuple row, const FormData_pg_proc& entry) {
    return entry.prolang != INTERNALlanguageId &&
           (entry.prolang != ClanguageId || entry.provolatile != PROVOLATILE_IMMUTABLE) && !is_of_library(row, entry);
}

// Whether a function is an event trigger, or a call of pg_cdc that does some work.
bool works_on_present(HeapTuple row, const FormData_pg_proc& entry) {
    return entry.prorettype == EVENT_TRIGGEROID ||
           (entry.provolatile == PROVOLATILE_VOLATILE && entry.prorettype != TRIGGEROID && is_of_library(row, entry) &&
            function_field(row, Anum_pg_proc_prosrc) != "cdc_set_as_of");
}

bool calls_users_code(Node* node) {
    const auto test = [](Oid function, void*) { return function_passes(function, may_query); };
    return check_functions_in_node(node, test, nullptr);
}

bool contains_users_code(Node* node, void* context) {
    if (node == nullptr || IsA(node, RangeTblEntry)) {
        return false;
    }
    return IsA(node, Query) ? pg::compat::walk_query(reinterpret_cast<Query*>(node), contains_users_code, context)
                            : calls_users_code(node) || pg::compat::walk_expression(node, contains_users_code, context);
}

// A subquery is taken whole, since a call in it may return a set.
Node* put_calls_in_present(Node* node, void* context) {
    if (node == nullptr) {
        return nullptr;
    }
    if (!(IsA(node, SubLink) ? contains_users_code(node, nullptr) : calls_users_code(node))) {
        return pg::compat::map_expression(node, put_calls_in_present, context);
    }
    FuncExpr* enter = makeFuncExpr(catalog_function("enter_policy"), INTERNALOID,
                                   lappend(NIL, makeNullConst(INTERNALOID, -1, InvalidOid)), InvalidOid, InvalidOid,
                                   COERCE_EXPLICIT_CALL);
    return reinterpret_cast<Node*>(makeFuncExpr(catalog_function("leave_policy"), exprType(node),
                                                lappend(lappend(NIL, enter), node), exprCollation(node), InvalidOid,
                                                COERCE_EXPLICIT_CALL));
}

// The server neither inlines a function for which this is true, nor calls it without telling follow_call.
bool needs_call_hook(Oid function) {
    return (next_needs_hook != nullptr && next_needs_hook(function)) ||
           (session_as_of() && function >= FirstNormalObjectId &&
            ((planner_keeps_calls && get_func_retset(function)) || function_passes(function, works_on_present)));
}

// Each call that has begun and not ended, with whether it works on the present. The hook's own argument may be another
// extension's.
Vector<bool>* running_calls = nullptr;

void follow_call(FmgrHookEventType event, FmgrInfo* function, Datum* argument) {
    if (next_call_hook != nullptr) {
        next_call_hook(event, function, argument);
    }
    if (event == FHET_START) {
        pg::guard([function] {
            running_calls->push_back(session_as_of() && function_passes(function->fn_oid, works_on_present));
        });
        present_depth += running_calls->back() ? 1 : 0;
    } else if (!running_calls->empty()) { // or else the call began before the hook was set
        present_depth -= running_calls->back() ? 1 : 0;
        running_calls->pop_back();
    }
}

bool is_in_trigger() {
    return DatumGetInt32(DirectFunctionCall1(pg_trigger_depth, 0)) > 0;
}

bool is_own_work() {
    return present_depth > 0 || pg::security::has(pg::security::run_as);
}

} // namespace

bool is_held_to_present() {
    return is_own_work() || is_guarding_statement();
}

bool is_guarding_statement() {
    return !is_own_work() && (policy_began != InvalidSubTransactionId || is_in_trigger());
}

std::optional<AsOf> effective_as_of() {
    return session_as_of() && !is_held_to_present() && catalog::is_installed() ? session_as_of() : std::nullopt;
}

void run_in_present(FunctionRef<void()> work) {
    pg::with_value(present_depth, present_depth + 1, work);
}

Node* with_calls_in_present(Node* condition) {
    return put_calls_in_present(condition, nullptr);
}

SubTransactionId enter_policy() {
    return std::exchange(policy_began,
                         policy_began != InvalidSubTransactionId ? policy_began : GetCurrentSubTransactionId());
}

void leave_policy(SubTransactionId outer) {
    policy_began = outer;
}

void run_planner(bool keeps_calls, FunctionRef<void()> plan) {
    const SubTransactionId outer = policy_began;
    pg::with_value(planner_keeps_calls, keeps_calls, plan);
    leave_policy(outer);
}

void watch_present_work() {
    {
        const pg::InContext session(TopMemoryContext);
        running_calls = pg::make<Vector<bool>>();
    }
    next_needs_hook = std::exchange(needs_fmgr_hook, needs_call_hook);
    next_call_hook = std::exchange(fmgr_hook, follow_call);
    adapt_view_policies = [](Node* condition) {
        return session_as_of() ? with_calls_in_present(condition) : condition;
    };
    RegisterXactCallback([](XactEvent, void*) { leave_policy(InvalidSubTransactionId); }, nullptr);
    RegisterSubXactCallback(
        [](SubXactEvent event, SubTransactionId ended, SubTransactionId, void*) {
            if (event == SUBXACT_EVENT_ABORT_SUB && policy_began >= ended) {
                leave_policy(InvalidSubTransactionId);
            }
        },
        nullptr);
}

Oid catalog_function(const char* name) {
    const Oid unused_types = InvalidOid; // the server asserts that there are some
    return LookupFuncName(lappend(lappend(NIL, makeString(pstrdup(catalog::schema))), makeString(pstrdup(name))), -1,
                          &unused_types, false);
}

} // namespace cdc::store
