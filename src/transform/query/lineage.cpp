#include "transform/query/lineage.hpp"

#include "pg/expression.hpp"
#include "transform/query/tree.hpp"

namespace cdc::transform {
namespace {

using namespace tree;
using Columns = Set<InputColumn>;

void include(Columns& whole, const Columns& part) {
    whole.insert(part.begin(), part.end());
}

class Tracer {
public:
    explicit Tracer(const Definition& definition) : definition_(definition) {}

    // What a window function or a subquery gives depends on its rows too.
    Columns reads(const Level& level, Node* expression) {
        Columns columns;
        walk(expression, [&](Node* each) {
            if (const auto* column = reinterpret_cast<Var*>(each); IsA(each, Var)) {
                include(columns,
                        of_entry(level.up(column->varlevelsup), static_cast<int>(column->varno), column->varattno));
            } else if (IsA(each, Query)) {
                const Level inner{castNode(Query, each), &level};
                include(columns, of_result(inner, 0));
                include(columns, conditions(inner));
            } else if (IsA(each, WindowFunc)) {
                for (const WindowClause* window : elements<WindowClause>(level.query->windowClause)) {
                    if (window->winref == castNode(WindowFunc, each)->winref) {
                        include(columns,
                                of_clauses(level, list_concat_copy(window->partitionClause, window->orderClause)));
                    }
                }
            }
            return true;
        });
        return columns;
    }

    // Of one column, or of all if `number` is 0.
    Columns of_result(const Level& level, int number) {
        check_stack_depth();
        const std::pair<const Query*, int> place(level.query, number);
        if (results_.contains(place)) {
            return results_.at(place);
        }
        Columns columns;
        for (const TargetEntry* target : outputs_of(level.query)) {
            if (number != 0 && target->resno != number) {
                continue;
            }
            include(columns, reads(level, node(target->expr)));
            for (const int branch : level.query->setOperations == nullptr ? Vector<int>() : entries_read(level.query)) {
                include(columns, of_entry(level, branch, target->resno));
            }
        }
        results_.emplace(place, columns);
        return columns;
    }

    Columns conditions(const Level& level) {
        check_stack_depth();
        const Query* query = level.query;
        if (conditions_.contains(query)) {
            return conditions_.at(query);
        }
        Columns columns = of_clauses(level, list_concat_copy(query->groupClause, query->distinctClause));
        for (Node* condition : {node(query->jointree), query->havingQual, query->limitCount, query->limitOffset}) {
            include(columns, reads(level, condition));
        }
        const bool picks_rows = query->hasDistinctOn || query->limitCount != nullptr || query->limitOffset != nullptr;
        if (picks_rows) {
            include(columns, of_clauses(level, query->sortClause));
        }
        if (query->hasTargetSRFs || compares_rows(query->setOperations)) {
            include(columns, of_result(level, 0));
        }
        for (const int index : entries_read(query)) {
            if (const std::optional<Level> inner = level.behind(*level.entry(index))) {
                include(columns, conditions(*inner));
            } else if (!input_of(*level.entry(index))) {
                include(columns, of_entry(level, index, 0));
            }
        }
        conditions_.emplace(query, columns);
        return columns;
    }

    static Columns copied(const Level& level, Node* value) {
        check_stack_depth();
        if (IsA(value, RelabelType)) {
            return copied(level, node(castNode(RelabelType, value)->arg));
        }
        const auto* column = reinterpret_cast<Var*>(value);
        if (!IsA(value, Var) || column->varattno <= 0 || level.query->setOperations != nullptr) {
            return {};
        }
        const Level& own = level.up(column->varlevelsup);
        const RangeTblEntry& entry = *own.entry(static_cast<int>(column->varno));
        if (const std::optional<int> input = input_of(entry)) {
            return {InputColumn(*input, column->varattno - 1)};
        }
        if (entry.rtekind == RTE_JOIN) {
            return copied(own, static_cast<Node*>(list_nth(entry.joinaliasvars, column->varattno - 1)));
        }
        const std::optional<Level> inner = own.behind(entry);
        const TargetEntry* target = inner ? get_tle_by_resno(inner->query->targetList, column->varattno) : nullptr;
        return inner && target != nullptr ? copied(*inner, node(target->expr)) : Columns();
    }

private:
    static bool compares_rows(Node* operation) {
        const auto* set = reinterpret_cast<SetOperationStmt*>(operation);
        return operation != nullptr && IsA(operation, SetOperationStmt) &&
               (set->op != SETOP_UNION || !set->all || compares_rows(set->larg) || compares_rows(set->rarg));
    }

    Columns of_clauses(const Level& level, List* clauses) {
        return reads(level, node(get_sortgrouplist_exprs(clauses, level.query->targetList)));
    }

    // Any column of a recursive query may pass into any other, so its own rows count as made from all that it reads.
    Columns of_entry(const Level& level, int index, int number) {
        const RangeTblEntry& entry = *level.entry(index);
        if (const std::optional<int> input = input_of(entry)) {
            Columns columns;
            for (int i = 0; i < std::ssize(definition_.inputs[*input].columns); ++i) {
                if (number == 0 || number == i + 1) {
                    columns.emplace(*input, i);
                }
            }
            return columns;
        }
        if (const std::optional<Level> inner = level.behind(entry)) {
            const CommonTableExpr* named = level.with_query(entry);
            return of_result(*inner, named != nullptr && named->cterecursive ? 0 : number);
        }
        if (entry.rtekind == RTE_JOIN) {
            return reads(level, number == 0 ? node(entry.joinaliasvars)
                                            : static_cast<Node*>(list_nth(entry.joinaliasvars, number - 1)));
        }
        Columns columns = reads(level, node(entry.functions));
        include(columns, reads(level, node(entry.values_lists)));
        include(columns, reads(level, node(entry.tablefunc)));
        return columns;
    }

    const Definition& definition_;
    Map<std::pair<const Query*, int>, Columns> results_;
    Map<const Query*, Columns> conditions_;
};

// How often a query reads each input: once, or 2 for more often. A WITH query counts each time that it is used.
using Scans = Map<int, int>;

const Scans& scans_of(const Level& level, Map<const Query*, Scans>& known) {
    check_stack_depth();
    if (known.contains(level.query)) {
        return known.at(level.query);
    }
    Scans scans;
    const auto add = [&](const Scans& more) {
        for (const auto& [input, count] : more) {
            scans[input] = std::min(scans[input] + count, 2);
        }
    };
    for (const int index : entries_read(level.query)) {
        if (const std::optional<int> input = input_of(*level.entry(index))) {
            add({{*input, 1}});
        } else if (const std::optional<Level> inner = level.behind(*level.entry(index))) {
            add(scans_of(*inner, known));
        }
    }
    for_each_child(level.query, [&](Query* child, const SubLink* link) {
        if (link != nullptr) {
            add(scans_of({child, &level}, known));
        }
    });
    return known.emplace(level.query, scans).first->second;
}

// A window function reads other rows than its own, and a grouping set may give a total without the keys of its rows.
Set<int> single_row_inputs(const Level& level) {
    bool mixes_rows = false;
    for_each_level(
        level, [&](const Level& each) { mixes_rows |= each.query->hasWindowFuncs || each.query->groupingSets != NIL; });
    Set<int> inputs;
    Map<const Query*, Scans> known;
    for (const auto& [input, count] : scans_of(level, known)) {
        if (count == 1 && !mixes_rows) {
            inputs.insert(input);
        }
    }
    return inputs;
}

} // namespace

Lineage lineage_of(const Definition& definition) {
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    Vector<Vector<Sql>> stubs;
    for (const InputReading& input : definition.inputs) {
        Vector<Sql>& columns = stubs.emplace_back();
        for (const ColumnReading& column : input.columns) {
            columns.push_back("NULL::" + Sql::trusted(column.type) + " AS " + Identifier{column.name});
        }
    }
    const Level level{analyze_over(stubs, definition.text)};
    Tracer tracer(definition);
    Lineage lineage{.columns = {}, .conditions = tracer.conditions(level)};
    for (const TargetEntry* target : outputs_of(level.query)) {
        lineage.columns.push_back(
            {target->resname, tracer.of_result(level, target->resno), Tracer::copied(level, node(target->expr))});
    }
    lineage.single_row_inputs = single_row_inputs(level);
    return lineage;
}

} // namespace cdc::transform
