// GROUP BY, HAVING, window functions and DISTINCT ON.
#include "pg/expression.hpp"
#include "transform/algebra/deparse.hpp"
#include "transform/algebra/translator.hpp"
#include "transform/query/window_ties.hpp"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
}

namespace cdc::transform::algebra {
namespace {

// The different nodes of one type in a query's select list and HAVING, but not in its subqueries.
template <class T>
Vector<T*> calls_in(const Query* query, NodeTag type) {
    Vector<T*> calls;
    for (Node* clause : {reinterpret_cast<Node*>(query->targetList), query->havingQual}) {
        pg::for_each_part({reinterpret_cast<Expr*>(clause), {}}, [&](Node* node) {
            if (node->type == type && std::ranges::none_of(calls, [&](const T* call) { return equal(call, node); })) {
                calls.push_back(reinterpret_cast<T*>(node));
            }
        });
    }
    return calls;
}

Node* expression_of(const SortGroupClause* clause, const Level& level) {
    return get_sortgroupclause_expr(const_cast<SortGroupClause*>(clause), level.query->targetList);
}

// The operator by which an aggregate takes the first of its values, as min and max do; InvalidOid for any other.
Oid order_of_extreme(Oid aggregate) {
    return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(aggregate));
}

// A value that isn't computed for the rows which FILTER leaves out.
const Term* filtered(const Term* value, const Term* filter) {
    return filter == nullptr ? value
                             : (Phrase() << "CASE WHEN " << filter << " THEN " << value << " END").as(value->type);
}

const Term* without_subquery(const Term* value, const char* construct) {
    if (!value->subqueries.empty()) {
        refuse_construct(construct);
    }
    return value;
}

// `start` and `end` are the offsets, where there are any.
void add_frame(Phrase& clause, int options, const Term* start, const Term* end) {
    const auto has = [&](int option) { return (options & option) != 0; };
    const auto add_bound = [&](const Term* offset, bool is_current, bool precedes) {
        if (is_current) {
            clause << "CURRENT ROW";
        } else {
            (offset != nullptr ? clause << offset : clause << "UNBOUNDED")
                << (precedes ? Sql(" PRECEDING") : Sql(" FOLLOWING"));
        }
    };
    clause << (has(FRAMEOPTION_ROWS)     ? Sql(" ROWS")
               : has(FRAMEOPTION_GROUPS) ? Sql(" GROUPS")
                                         : Sql(" RANGE"))
           << " BETWEEN ";
    add_bound(start, has(FRAMEOPTION_START_CURRENT_ROW), !has(FRAMEOPTION_START_OFFSET_FOLLOWING));
    clause << " AND ";
    add_bound(end, has(FRAMEOPTION_END_CURRENT_ROW), has(FRAMEOPTION_END_OFFSET_PRECEDING));
    if (has(FRAMEOPTION_EXCLUSION)) {
        clause << " EXCLUDE "
               << (has(FRAMEOPTION_EXCLUDE_GROUP)  ? Sql("GROUP")
                   : has(FRAMEOPTION_EXCLUDE_TIES) ? Sql("TIES")
                                                   : Sql("CURRENT ROW"));
    }
}

} // namespace

void Translator::group(Rows& rows, Level& level) {
    Vector<Node*> expressions;
    Terms key;
    for (const SortGroupClause* clause : elements<SortGroupClause>(level.query->groupClause)) {
        key.push_back(term(expressions.emplace_back(expression_of(clause, level)), level));
    }
    GroupBuilder groups(builder_, rows, key, "GROUP BY");
    const auto over = [&](const Terms& values) {
        Level grouped = level;
        grouped.grouped.emplace();
        for (std::size_t i = 0; i < key.size(); ++i) {
            grouped.results.emplace_back(expressions[i], values[i]);
            grouped.grouped->emplace(key[i], values[i]);
        }
        return grouped;
    };
    Level within = over(groups.key_attributes());
    Level after = over(groups.key_values());
    for (const Aggref* call : calls_in<Aggref>(level.query, T_Aggref)) {
        if (call->agglevelsup == 0) {
            after.results.emplace_back(reinterpret_cast<const Node*>(call), aggregate(call, groups, level, within));
        }
    }
    groups.finish(running());
    level = after;
    builder_.filter(rows, conditions(level.query->havingQual, level));
}

// `over_groups` is for the direct arguments of an ordered-set aggregate.
const Term* Translator::aggregate(const Aggref* call, GroupBuilder& groups, Level& level, Level& over_groups) {
    const Term* filter = call->aggfilter != nullptr ? term(call->aggfilter, level) : nullptr;
    const Vector<TargetEntry*> arguments = elements<TargetEntry>(call->args);
    const auto first_value = [&] { return filtered(term(arguments.front()->expr, level), filter); };
    const auto is_among = [&](std::initializer_list<Oid> functions) {
        return call->aggdistinct == NIL && contains(functions, call->aggfnoid);
    };
    if (is_among({F_COUNT_})) {
        return filter == nullptr ? groups.count_all()
                                 : groups.count(filtered((Phrase() << "true").as_boolean(), filter));
    }
    if (is_among({F_COUNT_ANY})) {
        // A literal such as the one in count('x') has no type, and an attribute needs one.
        const Term* value = first_value();
        return groups.count(value->type.type == UNKNOWNOID ? (Phrase() << value << "::text").as(text_type) : value);
    }
    if (is_among({F_SUM_INT2, F_SUM_INT4, F_SUM_INT8, F_SUM_NUMERIC})) {
        return groups.sum(first_value());
    }
    if (is_among({F_AVG_INT2, F_AVG_INT4, F_AVG_INT8, F_AVG_NUMERIC})) {
        return groups.average(first_value());
    }
    const Oid precedes = order_of_extreme(call->aggfnoid);
    Map<const void*, const Term*> parts;
    for (const TargetEntry* argument : arguments) {
        if (!IsA(argument->expr, Const) || precedes != InvalidOid) {
            parts.emplace(argument->expr, groups.argument(filtered(term(argument->expr, level), filter)));
        }
    }
    for (Node* argument : elements<Node>(call->aggdirectargs)) {
        parts.emplace(argument, without_subquery(term(argument, over_groups), "a subquery before WITHIN GROUP"));
    }
    if (filter != nullptr) {
        parts.emplace(call->aggfilter, groups.argument(filter));
    }
    const Term* whole = deparse(reinterpret_cast<Node*>(const_cast<Aggref*>(call)),
                                [&](Node* node) { return parts.contains(node) ? parts.at(node) : nullptr; });
    return precedes != InvalidOid ? groups.extreme(whole, parts.at(arguments.front()->expr), precedes)
                                  : groups.other(whole);
}

Vector<Attribute> Translator::partition_by(const List* clauses, Projection& projection, Level& level) {
    Vector<Attribute> partition;
    for (const SortGroupClause* clause : elements<SortGroupClause>(clauses)) {
        const Term* value = term(expression_of(clause, level), level);
        pg::require_orderable(value->type.type);
        partition.push_back(projection.add(value->equal_attribute != nullptr ? value->equal_attribute : value));
    }
    return partition;
}

Phrase Translator::order_by(const List* clauses, Projection& projection, Level& level) {
    Phrase order;
    for (const SortGroupClause* clause : elements<SortGroupClause>(clauses)) {
        order << (clause == linitial(clauses) ? Sql("ORDER BY ") : Sql(", "))
              << projection.add(term(expression_of(clause, level), level)) << " USING "
              << pg::operator_name(clause->sortop) << (clause->nulls_first ? Sql(" NULLS FIRST") : Sql(" NULLS LAST"));
    }
    return order;
}

// A failed row spreads to its whole partition.
void Translator::add_window(Rows& rows, Window definition) {
    rows.source = window(rows.source, definition);
    if (rows.failure) {
        const Attribute failure = builder_.attribute(text_type, "failure");
        definition.order_and_frame = Phrase().as({});
        definition.order_of_peers = nullptr;
        definition.calls = {{failure, (Phrase() << "min(" << *rows.failure << ")").as(text_type)}};
        rows = {window(rows.source, definition), failure};
    }
}

void Translator::windows(Rows& rows, Level& level) {
    const Vector<WindowFunc*> calls = calls_in<WindowFunc>(level.query, T_WindowFunc);
    for (const WindowClause* clause : elements<WindowClause>(level.query->windowClause)) {
        if (std::ranges::find(calls, clause->winref, &WindowFunc::winref) == calls.end()) {
            continue;
        }
        Projection projection(builder_, rows);
        const auto offset = [&](Node* value) {
            return value == nullptr ? nullptr : without_subquery(term(value, level), "a subquery in a window's frame");
        };
        Window definition{partition_by(clause->partitionClause, projection, level), nullptr, {}, "window"};
        Phrase order = order_by(clause->orderClause, projection, level);
        add_frame(order, clause->frameOptions, offset(clause->startOffset), offset(clause->endOffset));
        definition.order_and_frame = order.as({});
        if (const WindowClause* companion = companion_of(level.query, *clause)) {
            definition.order_of_peers = order_by(companion->orderClause, projection, level).as({});
        }
        for (const WindowFunc* call : calls) {
            if (call->winref != clause->winref) {
                continue;
            }
            const Term* filter = call->aggfilter != nullptr ? term(call->aggfilter, level) : nullptr;
            Terms arguments;
            for (Node* argument : elements<Node>(call->args)) {
                const Term* value = term(argument, level);
                arguments.push_back(IsA(argument, Const) ? value : term_of(projection.add(filtered(value, filter))));
            }
            Phrase phrase;
            phrase << QualifiedName{get_namespace_name(get_func_namespace(call->winfnoid)),
                                    get_func_name(call->winfnoid)}
                   << (call->winstar ? Sql("(*") : Sql("("));
            phrase.list(arguments) << ")";
            if (filter != nullptr) {
                phrase << " FILTER (WHERE " << projection.add(filter) << ")";
            }
            const auto* node = reinterpret_cast<const Node*>(call);
            const Attribute result =
                builder_.attribute(type_of(node), text("{}()", get_func_name(call->winfnoid)), builder_.is_careful);
            definition.calls.push_back({result, phrase.as(result.type)});
            level.results.emplace_back(node, term_of(result));
        }
        projection.finish();
        add_window(rows, definition);
    }
}

void Translator::distinct_on(Rows& rows, Level& level) {
    Projection projection(builder_, rows);
    const Attribute place = builder_.attribute({INT8OID}, "place", builder_.is_careful);
    const Window definition{partition_by(level.query->distinctClause, projection, level),
                            order_by(level.query->sortClause, projection, level).as({}),
                            {{place, (Phrase() << "row_number()").as(place.type)}},
                            "DISTINCT ON",
                            nullptr,
                            true};
    projection.finish();
    add_window(rows, definition);
    Term* is_first = (Phrase() << place << " = 1").as_boolean();
    is_first->own_label = "that a row is the first";
    builder_.filter(rows, {{is_first}});
}

} // namespace cdc::transform::algebra
