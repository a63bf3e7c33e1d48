#include "transform/query/arrival_order.hpp"

#include "pg/error.hpp"

namespace cdc::transform {
namespace {

using namespace tree;

class ArrivalOrder {
public:
    explicit ArrivalOrder(const Level& level) : level_(level) {}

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

} // namespace

void add_arrival_order(const Level& level, List*& clauses, List*& targets) {
    ArrivalOrder(level).add_to(clauses, targets);
}

void keep_arrival_order(const Level& level) {
    ArrivalOrder(level).pass_on();
}

} // namespace cdc::transform
