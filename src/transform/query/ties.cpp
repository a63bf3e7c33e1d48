#include "transform/query/ties.hpp"

#include "pg/error.hpp"
#include "transform/query/images.hpp"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "catalog/pg_collation.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace cdc::transform {
namespace {

using namespace tree;

using Test = FunctionRef<bool(const Nodes&)>;

Nodes operator+(Nodes left, const Nodes& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

[[noreturn]] void refuse_ties(const char* what, const char* hint) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("the result of {} would depend on the order of equal rows", what),
             {.hint = hint});
}

// A text that differs wherever two values do. A type's own cast may lose something, as that of char does.
Node* image_of(Node* value) {
    if (!contains(std::array<Oid, 5>{NUMERICOID, FLOAT4OID, FLOAT8OID, INTERVALOID, RECORDOID}, exprType(value))) {
        RowExpr* row = makeNode(RowExpr);
        row->args = lappend(NIL, value);
        row->row_typeid = RECORDOID;
        row->row_format = COERCE_EXPLICIT_CALL;
        value = node(row);
    }
    CollateExpr* bytes = makeNode(CollateExpr);
    bytes->arg = reinterpret_cast<Expr*>(cast_by_text(value, TEXTOID));
    bytes->collOid = C_COLLATION_OID;
    return node(bytes);
}

// What to sort by next, so that rows which still tie are the same in some values.
Nodes tie_breakers(const Nodes& values, Test identify) {
    Nodes orderable;
    Nodes images;
    for (Node* value : values) {
        if (!IsA(value, Const) && is_orderable(exprType(value))) {
            orderable.push_back(value);
        }
        if (!IsA(value, Const) && !has_one_image(type_of(value))) {
            images.push_back(image_of(value));
        }
    }
    return identify(orderable) ? fewest_of(orderable, identify) : orderable + images;
}

StringView built_in_name(Oid function) {
    return function < FirstNormalObjectId ? get_func_name(function) : "";
}

bool is_extreme(Oid aggregate) {
    return built_in_name(aggregate) == "min" || built_in_name(aggregate) == "max";
}

bool depends_on_order(Oid aggregate, const Nodes& arguments) {
    constexpr std::array<StringView, 8> never{"count", "regr_count", "bool_and", "bool_or",
                                              "every", "bit_and",    "bit_or",   "bit_xor"};
    constexpr std::array<StringView, 8> if_rounded{"sum",         "avg",      "stddev",  "stddev_pop",
                                                   "stddev_samp", "variance", "var_pop", "var_samp"};
    if (is_extreme(aggregate)) {
        return !has_one_image(type_of(arguments.front()));
    }
    if (contains(if_rounded, built_in_name(aggregate))) {
        const Oid type = type_of(arguments.front()).base().type;
        return type == FLOAT4OID || type == FLOAT8OID;
    }
    return !contains(never, built_in_name(aggregate));
}

bool has_limit(const Query* query) {
    return query->limitCount != nullptr || query->limitOffset != nullptr;
}

// The server sorts a set operation only by its columns, so the operation becomes a subquery.
void move_below_order(Query* query) {
    Query* operation = makeNode(Query);
    std::swap(*operation, *query);
    query->commandType = CMD_SELECT;
    std::swap(query->sortClause, operation->sortClause);
    std::swap(query->limitCount, operation->limitCount);
    std::swap(query->limitOffset, operation->limitOffset);
    std::swap(query->limitOption, operation->limitOption);
    IncrementVarSublevelsUp(node(operation), 1, 1);
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = operation;
    entry->inFromCl = true;
    entry->eref = entry->alias = makeAlias("hdr__rows", NIL);
    for (TargetEntry* inner : outputs_of(operation)) {
        TargetEntry* target = flatCopyTargetEntry(inner);
        target->expr = &makeVarFromTargetEntry(1, inner)->xpr;
        query->targetList = lappend(query->targetList, target);
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(inner->resname));
    }
    RangeTblRef* reference = makeNode(RangeTblRef);
    reference->rtindex = 1;
    query->rtable = lappend(NIL, entry);
    query->jointree = makeFromExpr(lappend(NIL, reference), nullptr);
}

// Rows arrive in the order of a sorted subquery, and queries rely on that although SQL doesn't promise it.
class ArrivalOrder {
public:
    explicit ArrivalOrder(const Level& level) : level_(level) {}

    // Gives that order to a clause that has none.
    void add_to(List*& clauses, List*& targets) const {
        if (clauses != NIL || level_.query->setOperations != nullptr) {
            return;
        }
        for (const int index : entries_read(level_.query)) {
            const std::optional<Level> inner = level_.behind(*level_.entry(index));
            if (!inner || !is_sorted(*inner)) {
                continue;
            }
            ArrivalOrder(*inner).pass_on();
            for (SortGroupClause* clause : elements<SortGroupClause>(inner->query->sortClause)) {
                add_clause(clauses, targets,
                           column_for(index, inner->query, get_sortgroupclause_tle(clause, inner->query->targetList)),
                           clause);
            }
        }
    }

    // Gives it to the query's own result.
    void pass_on() const {
        if (keeps_order(level_.query)) {
            add_to(level_.query->sortClause, level_.query->targetList);
        }
    }

private:
    static bool keeps_order(const Query* query) {
        return !is_grouped(query) && query->setOperations == nullptr && query->distinctClause == NIL;
    }

    static bool is_sorted(const Level& level) {
        check_stack_depth();
        return level.query->sortClause != NIL ||
               (keeps_order(level.query) && std::ranges::any_of(entries_read(level.query), [&](int index) {
                    const std::optional<Level> inner = level.behind(*level.entry(index));
                    return inner && is_sorted(*inner);
                }));
    }

    // What a subquery only sorts by becomes one more of its columns. Its other such values come after all columns.
    Node* column_for(int index, const Query* inner, TargetEntry* sorted) const {
        RangeTblEntry* entry = level_.entry(index);
        for (int i = list_length(entry->eref->colnames); i < sorted->resno; ++i) {
            require_room_for_column(index);
            auto* target = static_cast<TargetEntry*>(list_nth(inner->targetList, i));
            target->resjunk = false;
            target->resname = pstrdup(text("hdr__order_{}", target->resno).c_str());
            entry->eref->colnames = lappend(entry->eref->colnames, makeString(target->resname));
        }
        return node(makeVarFromTargetEntry(index, sorted));
    }

    void require_room_for_column(int index) const {
        const CommonTableExpr* named = level_.with_query(*level_.entry(index));
        bool has_room = list_length(level_.query->rtable) == std::ssize(entries_read(level_.query)) &&
                        (named == nullptr || named->cterefcount == 1);
        for_each_column(node(level_.query), 0, [&](Var* column) {
            has_room &= column->varattno != 0 || static_cast<int>(column->varno) != index;
        });
        if (!has_room) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     text("the query relies on the order of subquery \"{}\", which is sorted by a value that it "
                          "does not return",
                          level_.entry(index)->eref->aliasname),
                     {.hint = "Write ORDER BY in the aggregate, window or query that needs the order."});
        }
    }

    const Level& level_;
};

class TieBreaker {
public:
    TieBreaker(const Level& level, Keys& keys) : level_(level), query_(level.query), keys_(keys), arrival_(level) {}

    // `link` is null unless the query is in an expression.
    void run(const SubLink* link) {
        const bool is_array = link != nullptr && link->subLinkType == ARRAY_SUBLINK;
        const bool only_counts = link != nullptr && link->subLinkType == EXISTS_SUBLINK;
        Vector<Aggref*> aggregates;
        for_each_node(query_, [&](Node* each) {
            if (IsA(each, Aggref)) {
                aggregates.push_back(castNode(Aggref, each));
            }
        });
        for (Aggref* aggregate : aggregates) {
            order_aggregate(*aggregate);
        }
        if (query_->hasWindowFuncs) {
            order_windows();
        }
        if (is_array || query_->hasDistinctOn || (has_limit(query_) && !only_counts)) {
            order_result();
        } else if (!has_limit(query_) && !(query_->hasAggs && query_->groupClause == NIL)) {
            query_->sortClause = NIL;
        }
        for_each_child(query_, [&](Query* child, const SubLink* child_link) {
            const Level inner{child, &level_};
            TieBreaker(inner, keys_).run(child_link);
        });
    }

private:
    Nodes expressions(List* clauses) const { return expressions_of(clauses, query_->targetList); }

    void order_aggregate(Aggref& aggregate) {
        Nodes arguments;
        for (const TargetEntry* argument : elements<TargetEntry>(aggregate.args)) {
            if (!argument->resjunk) {
                arguments.push_back(node(argument->expr));
            }
        }
        if (aggregate.aggkind != AGGKIND_NORMAL || !depends_on_order(aggregate.aggfnoid, arguments)) {
            return;
        }
        if (is_extreme(aggregate.aggfnoid)) {
            aggregate.aggdistinct = aggregate.aggorder = NIL;
            add_clause(aggregate.aggorder, aggregate.args, image_of(arguments.front()));
            return;
        }
        if (aggregate.aggdistinct != NIL) { // the server sorts the values to find the distinct ones
            return;
        }
        if (aggregate.agglevelsup == 0) {
            arrival_.add_to(aggregate.aggorder, aggregate.args);
        }
        const Nodes known = expressions_of(aggregate.aggorder, aggregate.args) +
                            (query_->groupingSets == NIL ? expressions(query_->groupClause) : Nodes());
        const auto identify = [&](const Nodes& more) {
            return aggregate.agglevelsup == 0 && keys_.identify_joined_rows(level_, known + more);
        };
        for (Node* value : tie_breakers(arguments, identify)) {
            add_clause(aggregate.aggorder, aggregate.args, value);
        }
    }

    void order_result() {
        for (SortGroupClause* clause :
             elements<SortGroupClause>(query_->hasDistinctOn ? query_->distinctClause : NIL)) {
            add_clause(query_->sortClause, query_->targetList, get_sortgroupclause_expr(clause, query_->targetList),
                       clause);
        }
        arrival_.pass_on();
        if (query_->setOperations != nullptr) {
            move_below_order(query_);
        }
        Nodes outputs;
        for (const TargetEntry* target : outputs_of(query_)) {
            outputs.push_back(node(target->expr));
        }
        const Nodes known = expressions(query_->sortClause);
        const Nodes breakers = tie_breakers(outputs, [&](const Nodes& more) {
            return query_->hasDistinctOn ? !query_->hasTargetSRFs && keys_.identify_groups(level_, known + more)
                                         : keys_.identify_result(level_, known + more);
        });
        if (has_limit(query_) && query_->limitOption == LIMIT_OPTION_WITH_TIES) {
            if (!breakers.empty() && (query_->limitOffset != nullptr || query_->hasDistinctOn)) {
                refuse_ties("WITH TIES beside OFFSET or DISTINCT ON", "Filter by rank() instead.");
            }
            return;
        }
        for (Node* value : breakers) {
            add_clause(query_->sortClause, query_->targetList, value);
        }
    }

    // All that the result takes from the rows which the window functions see.
    Nodes values_in_windows() const {
        Nodes values = expressions(query_->groupClause);
        if (!is_grouped(query_)) {
            for_each_column(node(query_->targetList), 0, [&](Var* column) { values.push_back(node(column)); });
            for_each_column(node(query_->windowClause), 0, [&](Var* column) { values.push_back(node(column)); });
        }
        walk(node(query_->groupingSets == NIL ? NIL : query_->targetList), [&](Node* each) {
            if (IsA(each, Aggref) || IsA(each, GroupingFunc)) {
                values.push_back(each);
            }
            return true;
        });
        for (Node*& value : values) {
            value = copy(value);
            if (IsA(value, Var) && !is_grouped(query_)) {
                castNode(Var, value)->varlevelsup = 0;
            }
        }
        return values;
    }

    // A function whose peers must stay as they are keeps its window. The server gives it the rows as it has sorted them
    // for a window whose order begins with the same values, so it gets a row_number() over such a window beside it.
    void order_windows() {
        const Nodes values = values_in_windows();
        Vector<WindowFunc*> calls;
        walk(node(query_->targetList), [&](Node* each) {
            if (IsA(each, WindowFunc)) {
                calls.push_back(castNode(WindowFunc, each));
            }
            return true;
        });
        Vector<WindowFunc*> with_ties;
        bool needs_companions = false;
        for (WindowFunc* call : calls) {
            if (!depends_on_row_order(*call)) {
                with_ties.push_back(call);
            } else if (WindowClause* total = total_window(*call, values); total == nullptr) {
                continue;
            } else if (const std::optional<int> frame = frame_without_peers(*call)) {
                add_window(*call, total, *frame);
            } else {
                with_ties.push_back(call);
                needs_companions = true;
            }
        }
        Map<Node*, Node*> accompanied;
        for (WindowFunc* call : needs_companions ? with_ties : Vector<WindowFunc*>()) {
            if (WindowClause* total = total_window(*call, values)) {
                accompanied.emplace(node(call), with_companion(call, total));
            }
        }
        if (!accompanied.empty()) {
            query_->targetList = castNode(List, replaced(node(query_->targetList), [&](Node* each) {
                                              return accompanied.contains(each) ? accompanied.at(each) : nullptr;
                                          }));
        }
    }

    const WindowClause& window_of(const WindowFunc& call) const {
        const Vector<WindowClause*> windows = elements<WindowClause>(query_->windowClause);
        return **std::ranges::find(windows, call.winref, &WindowClause::winref);
    }

    static bool has_options(const WindowClause& window, int options) { return (window.frameOptions & options) != 0; }

    static bool is_whole_partition(const WindowClause& window) {
        return (has_options(window, FRAMEOPTION_START_UNBOUNDED_PRECEDING) &&
                has_options(window, FRAMEOPTION_END_UNBOUNDED_FOLLOWING)) ||
               (window.orderClause == NIL && has_options(window, FRAMEOPTION_RANGE));
    }

    bool depends_on_row_order(const WindowFunc& call) const {
        constexpr std::array<StringView, 4> by_peers{"rank", "dense_rank", "percent_rank", "cume_dist"};
        const WindowClause& window = window_of(call);
        return call.winagg ? depends_on_order(call.winfnoid, elements<Node>(call.args)) ||
                                 (has_options(window, FRAMEOPTION_ROWS) && !is_whole_partition(window))
                           : !contains(by_peers, built_in_name(call.winfnoid));
    }

    // The options of a frame that gives a function the same rows once no row has peers. Nothing if there is none.
    std::optional<int> frame_without_peers(const WindowFunc& call) const {
        constexpr std::array<StringView, 4> without_frame{"row_number", "lag", "lead", "ntile"};
        constexpr int all_rows = FRAMEOPTION_NONDEFAULT | FRAMEOPTION_ROWS | FRAMEOPTION_BETWEEN |
                                 FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING;
        const WindowClause& window = window_of(call);
        const StringView name = built_in_name(call.winfnoid);
        if (contains(without_frame, name) || (name == "first_value" && !has_options(window, FRAMEOPTION_NONDEFAULT))) {
            return FRAMEOPTION_DEFAULTS;
        }
        if (has_options(window, FRAMEOPTION_EXCLUDE_GROUP | FRAMEOPTION_EXCLUDE_TIES)) {
            return std::nullopt;
        }
        if (is_whole_partition(window)) {
            return all_rows | (window.frameOptions & FRAMEOPTION_EXCLUDE_CURRENT_ROW);
        }
        return has_options(window, FRAMEOPTION_ROWS) ? std::optional(window.frameOptions) : std::nullopt;
    }

    // A copy of a call's window with a complete order; null if it has one.
    WindowClause* total_window(const WindowFunc& call, const Nodes& values) {
        WindowClause* window = copy(&window_of(call));
        const int given = list_length(window->orderClause);
        if (!is_grouped(query_)) {
            arrival_.add_to(window->orderClause, query_->targetList);
        }
        const Nodes known = expressions(window->partitionClause) + expressions(window->orderClause);
        for (Node* value :
             tie_breakers(values, [&](const Nodes& more) { return keys_.identify_groups(level_, known + more); })) {
            add_clause(window->orderClause, query_->targetList, value);
        }
        return list_length(window->orderClause) == given ? nullptr : window;
    }

    void add_window(WindowFunc& call, WindowClause* window, int frame) {
        window->name = window->refname = nullptr;
        window->copiedOrder = false;
        window->frameOptions = frame;
        window->winref = call.winref = list_length(query_->windowClause) + 1;
        query_->windowClause = lappend(query_->windowClause, window);
    }

    // CASE WHEN row_number() OVER (total) IS NOT NULL THEN call END
    Node* with_companion(WindowFunc* call, WindowClause* total) {
        WindowFunc* number = makeNode(WindowFunc);
        number->winfnoid = F_ROW_NUMBER;
        number->wintype = INT8OID;
        add_window(*number, total, FRAMEOPTION_DEFAULTS);
        NullTest* test = makeNode(NullTest);
        test->arg = &number->xpr;
        test->nulltesttype = IS_NOT_NULL;
        CaseWhen* branch = makeNode(CaseWhen);
        branch->expr = &test->xpr;
        branch->result = &call->xpr;
        CaseExpr* choice = makeNode(CaseExpr);
        choice->casetype = call->wintype;
        choice->casecollid = call->wincollid;
        choice->args = lappend(NIL, branch);
        choice->defresult = &makeNullConst(call->wintype, -1, call->wincollid)->xpr;
        return node(choice);
    }

    const Level& level_;
    Query* query_;
    Keys& keys_;
    ArrivalOrder arrival_;
};

} // namespace

void break_ties(Query* query, Keys& keys) {
    const Level level{query};
    TieBreaker(level, keys).run(nullptr);
}

} // namespace cdc::transform
