#include "transform/query/stability.hpp"

#include "model/base/foreign_code.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "model/base/moving_time.hpp"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "parser/parse_func.h"
#include "utils/fmgroids.h"
#include "utils/regproc.h"
#include "utils/ruleutils.h"
}

namespace cdc::transform {
namespace {

using namespace tree;
using model::names_moving_time;
using model::reads_clock;

// The built-in functions that are stable only for the time zone, the formats and the locale, or for the types' own
// input and output functions.
constexpr std::array<StringView, 46> pinned_names{
    "anytextcat",    "array_in",        "array_out",      "array_to_json", "array_to_string",
    "concat",        "concat_ws",       "convert",        "convert_from",  "convert_to",
    "date",          "domain_in",       "enum_in",        "enum_out",      "extract",
    "format",        "generate_series", "in_range",       "length",        "make_timestamptz",
    "money",         "multirange_in",   "multirange_out", "numeric",       "overlaps",
    "quote_literal", "quote_nullable",  "range_in",       "range_out",     "record_in",
    "record_out",    "row_to_json",     "textanycat",     "time",          "time_in",
    "timetz",        "timetz_in",       "timezone",       "to_char",       "to_date",
    "to_json",       "to_jsonb",        "to_number",      "to_timestamp",  "xml",
    "xml_in"};
constexpr std::array<StringView, 7> pinned_prefixes{"cash_",  "date_",      "interval_",  "json_",
                                                    "jsonb_", "timestamp_", "timestamptz"};

// These take a zone's offset on the present day.
constexpr std::array<Oid, 2> of_today{F_TIMETZ_TIME, F_TIMEZONE_TEXT_TIMETZ};

bool is_pinned(Oid function) {
    const StringView name = get_func_name(function);
    return function < FirstNormalObjectId && func_volatile(function) == PROVOLATILE_STABLE &&
           !contains(of_today, function) &&
           (contains(pinned_names, name) || name == "timestamp" ||
            std::ranges::any_of(pinned_prefixes, [&](StringView prefix) { return name.starts_with(prefix); }));
}

[[noreturn]] void refuse_unstable(const String& what) {
    pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, text("a transform's query cannot use {}, which is not immutable", what),
             {.detail = "The query must give the same result for the same rows, whenever it is run.",
              .hint = "For the time, use cdc_instant() in a transform with every."});
}

bool is_instant(Oid function) {
    return function >= FirstNormalObjectId && StringView(get_func_name(function)) == "cdc_instant" &&
           getExtensionOfObject(ProcedureRelationId, function) == get_extension_oid("pg_cdc", false);
}

// The server takes every aggregate that a user makes for immutable, whatever it calls.
void check_function(Oid function, bool has_instant) {
    if (is_instant(function)) {
        if (!has_instant) {
            pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, "cdc_instant() is only for a transform with every",
                     {.hint = "Declare a transform with every, such as every => '1 day'."});
        }
        return;
    }
    if (func_volatile(function) != PROVOLATILE_IMMUTABLE && !is_pinned(function)) {
        refuse_unstable(text("function {}", format_procedure(function)));
    }
    if (function >= FirstNormalObjectId && get_func_prokind(function) == PROKIND_AGGREGATE) {
        for (const AttrNumber step : {Anum_pg_aggregate_aggtransfn, Anum_pg_aggregate_aggfinalfn}) {
            if (const Oid part = model::cached_oid(AGGFNOID, function, step); part != InvalidOid) {
                check_function(part, false);
            }
        }
    }
}

Vector<Oid> functions_in(Node* each) {
    Vector<Oid> functions;
    check_functions_in_node(
        each,
        [](Oid function, void* found) {
            pg::guard([&] { static_cast<Vector<Oid>*>(found)->push_back(function); });
            return false;
        },
        &functions);
    return functions;
}

// Functions such as jsonb_to_record() give a document's texts to the input functions of the result's types.
void check_conversion(Node* each) {
    Node* call = IsA(each, RangeTblFunction) ? castNode(RangeTblFunction, each)->funcexpr : each;
    if (!IsA(call, FuncExpr)) {
        return;
    }
    const Oid function = castNode(FuncExpr, call)->funcid;
    const StringView name = get_func_name(function);
    if (function >= FirstNormalObjectId || !name.starts_with("json") || name.find("_record") == StringView::npos) {
        return;
    }
    const List* types = call == each ? NIL : castNode(RangeTblFunction, each)->funccoltypes;
    bool has_time = reads_clock(exprType(call));
    for (int i = 0; i < list_length(types); ++i) {
        has_time |= reads_clock(list_nth_oid(types, i));
    }
    if (has_time) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION,
                 text("a transform's query cannot use {}() for a date or a time", name),
                 {.detail = "A document could have a value such as \"now\".",
                  .hint = "Take the field as text, and cast that."});
    }
}

// The defaults of the arguments that a call leaves out. Only the planner adds them.
Nodes defaults_used(Node* each) {
    const auto [function, arguments] =
        IsA(each, FuncExpr)     ? std::pair{castNode(FuncExpr, each)->funcid, castNode(FuncExpr, each)->args}
        : IsA(each, WindowFunc) ? std::pair{castNode(WindowFunc, each)->winfnoid, castNode(WindowFunc, each)->args}
                                : std::pair<Oid, List*>{InvalidOid, NIL};
    if (function < FirstNormalObjectId || list_length(arguments) >= get_func_nargs(function)) {
        return {};
    }
    HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    const Nodes all = elements<Node>(expand_function_arguments(copy(arguments), false, exprType(each), entry));
    ReleaseSysCache(entry);
    Set<int> given;
    for (Node* argument : elements<Node>(arguments)) {
        given.insert(IsA(argument, NamedArgExpr) ? castNode(NamedArgExpr, argument)->argnumber
                                                 : static_cast<int>(given.size()));
    }
    Nodes defaults;
    for (int i = 0; i < std::ssize(all); ++i) {
        if (!given.contains(i)) {
            defaults.push_back(all[i]);
        }
    }
    return defaults;
}

void check_node(Node* each, bool has_instant, Map<String, Oid>& own) {
    check_stack_depth();
    if (IsA(each, SQLValueFunction)) {
        refuse_unstable(deparse_expression(each, NIL, false, false));
    }
    check_conversion(each);
    for (const Oid function : functions_in(each)) {
        check_function(function, has_instant);
        if (function >= FirstNormalObjectId) {
            own.emplace(format_procedure_qualified(function), function);
        }
    }
    for (Node* value : defaults_used(each)) {
        walk(value, [&](Node* part) {
            check_node(part, false, own);
            return true;
        });
    }
}

Node* fixed_time(Node* value) {
    const Oid argument = TEXTOID;
    List* name = lappend(lappend(NIL, makeString(pstrdup("cdc"))), makeString(pstrdup("fixed_time")));
    return node(makeFuncExpr(LookupFuncName(name, 1, &argument, false), TEXTOID,
                             lappend(NIL, cast_by_text(value, TEXTOID)), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

void for_all_nodes(Query* query, FunctionRef<void(Node*)> visit) {
    for_each_level({query}, [&](const Level& level) { for_each_node(level.query, visit); });
}

} // namespace

void refuse_moving_literals(Node* statement, Query* query) {
    using Literals = Map<int, const char*>; // by location
    struct Walk {
        static bool step(Node* each, void* found) {
            if (const auto* literal = reinterpret_cast<A_Const*>(each);
                each != nullptr && IsA(each, A_Const) && !literal->isnull && IsA(&literal->val, String) &&
                names_moving_time(literal->val.sval.sval)) {
                pg::guard([&] { static_cast<Literals*>(found)->emplace(literal->location, literal->val.sval.sval); });
            }
            return each != nullptr && pg::compat::walk_raw_tree(each, step, found);
        }
    };
    Literals moving;
    Walk::step(statement, &moving);
    for_all_nodes(query, [&](Node* each) {
        Node* value = IsA(each, CoerceViaIO) ? node(castNode(CoerceViaIO, each)->arg) : each;
        if (IsA(value, Const) && moving.contains(exprLocation(value)) && reads_clock(exprType(each))) {
            refuse_unstable(text("the time '{}'", moving.at(exprLocation(value))));
        }
    });
}

Map<String, Oid> check_functions(Query* query, bool has_instant) {
    Map<String, Oid> own;
    for_all_nodes(query, [&](Node* each) { check_node(each, has_instant, own); });
    return own;
}

// A cast of an array's elements is printed without them, so the whole array is checked.
void guard_casts(Query* query) {
    for_all_nodes(query, [](Node* each) {
        if (auto* cast = reinterpret_cast<CoerceViaIO*>(each);
            IsA(each, CoerceViaIO) && reads_clock(cast->resulttype)) {
            cast->arg = reinterpret_cast<Expr*>(fixed_time(node(cast->arg)));
        } else if (auto* array = reinterpret_cast<ArrayCoerceExpr*>(each); IsA(each, ArrayCoerceExpr) &&
                                                                           reads_clock(array->resulttype) &&
                                                                           !reads_clock(exprType(node(array->arg)))) {
            array->arg =
                reinterpret_cast<Expr*>(cast_by_text(fixed_time(node(array->arg)), exprType(node(array->arg))));
        }
    });
}

void require_fixed_time(StringView value) {
    if (names_moving_time(value)) {
        pg::fail(ERRCODE_INVALID_DATETIME_FORMAT, text("\"{}\" is not a fixed date or time", value));
    }
}

bool bind_instant(Query* query) {
    const auto is_call = [](Node* each) { return IsA(each, FuncExpr) && is_instant(castNode(FuncExpr, each)->funcid); };
    Set<Query*> callers;
    for_each_level({query}, [&](const Level& level) {
        for_each_node(level.query, [&](Node* each) {
            if (is_call(each)) {
                callers.insert(level.query);
            }
        });
    });
    for (Query* caller : callers) {
        const Query* reading =
            analyze("WITH hdr__instant AS (SELECT NULL::timestamptz AS hdr__time) SELECT (TABLE hdr__instant)");
        replace_in(caller,
                   [&](Node* each) { return is_call(each) ? node(outputs_of(reading).front()->expr) : nullptr; });
    }
    return !callers.empty();
}

} // namespace cdc::transform
