#include "transform/query/window_ties.hpp"

#include "pg/error.hpp"
#include "transform/query/arrival_order.hpp"
#include "transform/query/tie_breakers.hpp"

extern "C" {
#include "utils/fmgroids.h"
}

namespace cdc::transform {
namespace {

using namespace tree;

class Windows {
public:
    Windows(const Level& level, Keys& keys) : level_(level), query_(level.query), keys_(keys) {}

    // A function whose peers must stay as they are keeps its window. The server gives it the rows as it has sorted them
    // for a window whose order begins with the same values, so it gets a row_number() over such a window beside it.
    void run() {
        const Nodes values = values_in_windows();
        Vector<WindowFunc*> calls;
        walk(node(query_->targetList), [&](Node* each) {
            if (IsA(each, WindowFunc)) {
                calls.push_back(castNode(WindowFunc, each));
            }
            return true;
        });
        Map<Node*, Node*> accompanied;
        Vector<std::pair<const WindowClause*, const WindowClause*>> companions;
        for (WindowFunc* call : calls) {
            WindowClause* total = depends_on_row_order(*call) ? total_window(*call, values) : nullptr;
            if (total == nullptr) {
                continue;
            }
            if (const std::optional<int> frame = frame_without_peers(*call)) {
                add_window(*call, total, *frame);
            } else {
                accompanied.emplace(node(call), with_companion(call, total));
                companions.emplace_back(&window_of(*call), total);
            }
        }
        for (const auto& [window, total] : companions) {
            for (const WindowFunc* call : calls) {
                require_one_order(*window, *total, window_of(*call));
            }
        }
        if (!accompanied.empty()) {
            query_->targetList = castNode(List, replaced(node(query_->targetList), [&](Node* each) {
                                              return accompanied.contains(each) ? accompanied.at(each) : nullptr;
                                          }));
        }
    }

private:
    Nodes expressions(List* clauses) const { return expressions_of(clauses, query_->targetList); }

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
            add_arrival_order(level_, window->orderClause, query_->targetList);
        }
        const Nodes known = joined(expressions(window->partitionClause), expressions(window->orderClause));
        for (Node* value : tie_breakers(
                 values, [&](const Nodes& more) { return keys_.identify_groups(level_, joined(known, more)); })) {
            add_clause(window->orderClause, query_->targetList, value);
        }
        return list_length(window->orderClause) == given ? nullptr : window;
    }

    // The server might as well give a window's rows in the order of any other that begins alike.
    static void require_one_order(const WindowClause& window, const WindowClause& total, const WindowClause& other) {
        const auto sorts_by = [](const WindowClause& each) {
            return list_concat_copy(each.partitionClause, each.orderClause);
        };
        List* own = sorts_by(window);
        if (!equal(sorts_by(other), own) && !equal(sorts_by(other), sorts_by(total)) &&
            equal(list_truncate(sorts_by(other), list_length(own)), own)) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     "the result of a window function would depend on the order of rows that tie in its window",
                     {.hint = "Add a key to the window's ORDER BY, or give it a ROWS frame."});
        }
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
};

} // namespace

const WindowClause* companion_of(const Query* query, const WindowClause& window) {
    Index found = 0;
    walk(node(query->targetList), [&](Node* each) {
        const auto* branch = reinterpret_cast<CaseExpr*>(each);
        const auto* first = IsA(each, CaseExpr) ? static_cast<CaseWhen*>(linitial(branch->args)) : nullptr;
        if (first != nullptr && IsA(first->expr, NullTest) && IsA(first->result, WindowFunc) &&
            castNode(WindowFunc, first->result)->winref == window.winref) {
            const Expr* tested = castNode(NullTest, first->expr)->arg;
            found = IsA(tested, WindowFunc) ? reinterpret_cast<const WindowFunc*>(tested)->winref : found;
        }
        return true;
    });
    for (const WindowClause* other : elements<WindowClause>(query->windowClause)) {
        if (other->winref == found && equal(other->partitionClause, window.partitionClause) &&
            equal(list_truncate(list_copy(other->orderClause), list_length(window.orderClause)), window.orderClause)) {
            return other;
        }
    }
    return nullptr;
}

void break_window_ties(const Level& level, Keys& keys) {
    Windows(level, keys).run();
}

} // namespace cdc::transform
