#include "transform/query/tree.hpp"

#include "pg/compat_groups.hpp"
#include "pg/compat_query.hpp"
#include "pg/error.hpp"
#include "transform/query/query.hpp"

extern "C" {
#include "parser/analyze.h"
#include "parser/parse_clause.h"
#include "parser/parser.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"
}

namespace cdc::transform::tree {
namespace {

// The places that hold a query's own expressions.
Vector<Node**> places_in(Query* query) {
    const auto place = [](auto*& field) { return reinterpret_cast<Node**>(&field); };
    Vector<Node**> places{place(query->targetList),  place(query->jointree),   place(query->havingQual),
                          place(query->limitOffset), place(query->limitCount), place(query->windowClause)};
    for (RangeTblEntry* entry : elements<RangeTblEntry>(query->rtable)) {
        places.insert(places.end(), {place(entry->functions), place(entry->tablefunc), place(entry->values_lists)});
    }
    return places;
}

void add_entries(Node* item, Vector<int>& entries) {
    check_stack_depth();
    if (IsA(item, RangeTblRef)) {
        entries.push_back(castNode(RangeTblRef, item)->rtindex);
    } else if (IsA(item, JoinExpr)) {
        add_entries(castNode(JoinExpr, item)->larg, entries);
        add_entries(castNode(JoinExpr, item)->rarg, entries);
    } else if (IsA(item, SetOperationStmt)) {
        add_entries(castNode(SetOperationStmt, item)->larg, entries);
        add_entries(castNode(SetOperationStmt, item)->rarg, entries);
    } else {
        for (Node* each : elements<Node>(castNode(FromExpr, item)->fromlist)) {
            add_entries(each, entries);
        }
    }
}

} // namespace

CommonTableExpr* Level::with_query(const RangeTblEntry& entry) const {
    if (entry.rtekind == RTE_CTE && !input_of(entry)) {
        for (CommonTableExpr* each : elements<CommonTableExpr>(up(entry.ctelevelsup).query->cteList)) {
            if (StringView(each->ctename) == entry.ctename) {
                return each;
            }
        }
    }
    return nullptr;
}

std::optional<Level> Level::behind(const RangeTblEntry& entry) const {
    if (entry.rtekind == RTE_SUBQUERY) {
        return Level{entry.subquery, this};
    }
    const CommonTableExpr* named = entry.self_reference ? nullptr : with_query(entry);
    return named == nullptr ? std::nullopt
                            : std::optional(Level{castNode(Query, named->ctequery), &up(entry.ctelevelsup)});
}

std::optional<int> input_of(const RangeTblEntry& entry) {
    constexpr StringView prefix = "hdr__input_";
    return entry.rtekind == RTE_CTE && StringView(entry.ctename).starts_with(prefix)
               ? std::optional(pg_strtoint32(entry.ctename + prefix.size()) - 1)
               : std::nullopt;
}

int position_in(const RangeTblEntry& entry, int attribute) {
    int position = 0;
    for (int i = 0; i < attribute - 1; ++i) {
        position += *static_cast<::String*>(list_nth(entry.eref->colnames, i))->sval != '\0' ? 1 : 0;
    }
    return position;
}

Query* analyze(const String& statement) {
    const char* source = pstrdup(statement.c_str());
    Query* query = parse_analyze_fixedparams(static_cast<RawStmt*>(linitial(raw_parser(source, RAW_PARSE_DEFAULT))),
                                             source, nullptr, 0, nullptr);
    for_each_level({query}, [](const Level& level) { pg::compat::spell_out_groups(level.query); });
    return query;
}

Query* analyze_over(const Vector<Vector<Sql>>& inputs, const String& text) {
    Sql stubs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        stubs += sql("{before} {name} AS (SELECT {columns})", {{"before", i == 0 ? Sql("WITH") : Sql(",")},
                                                               {"name", Identifier{ResolvedQuery::input_name(i)}},
                                                               {"columns", join(inputs[i])}});
    }
    return rt_fetch(1, analyze((stubs + " SELECT FROM (" + Sql::trusted(text) + ") q").text())->rtable)->subquery;
}

// With a second entry in the range table, the server qualifies each column, so none is taken for one of the result.
String deparse(Query* query) {
    Query* printed = copy(query);
    if (list_length(printed->rtable) == 1 && rt_fetch(1, printed->rtable)->rtekind != RTE_VALUES) {
        RangeTblEntry* unused = makeNode(RangeTblEntry);
        unused->rtekind = RTE_RESULT;
        unused->eref = makeAlias("hdr__unused", NIL);
        printed->rtable = lappend(printed->rtable, unused);
    }
    return pg_get_querydef(printed, false);
}

void walk(Node* expression, FunctionRef<bool(Node*)> visit) {
    struct Walk {
        static bool step(Node* each, void* visitor) {
            return each != nullptr &&
                   pg::guard([&] { return (*static_cast<FunctionRef<bool(Node*)>*>(visitor))(each); }) &&
                   !IsA(each, Query) && pg::compat::walk_expression(each, step, visitor);
        }
    };
    Walk::step(expression, &visit);
}

Node* replaced(Node* expression, FunctionRef<Node*(Node*)> replace) {
    struct Walk {
        static Node* step(Node* each, void* replacer) {
            if (each == nullptr || IsA(each, Query)) {
                return each;
            }
            Node* other = pg::guard([&] { return (*static_cast<FunctionRef<Node*(Node*)>*>(replacer))(each); });
            return other != nullptr ? other : pg::compat::map_expression(each, step, replacer);
        }
    };
    return Walk::step(expression, &replace);
}

void replace_in(Query* query, FunctionRef<Node*(Node*)> replace) {
    for (Node** place : places_in(query)) {
        *place = replaced(*place, replace);
    }
}

void for_each_node(Query* query, FunctionRef<void(Node*)> visit) {
    for (Node** place : places_in(query)) {
        walk(*place, [&](Node* each) {
            visit(each);
            return true;
        });
    }
}

void for_each_child(Query* query, FunctionRef<void(Query*, const SubLink*)> visit) {
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    for (const RangeTblEntry* entry : elements<RangeTblEntry>(query->rtable)) {
        if (entry->rtekind == RTE_SUBQUERY) {
            visit(entry->subquery, nullptr);
        }
    }
    for_each_node(query, [&](Node* each) {
        if (IsA(each, SubLink)) {
            visit(castNode(Query, castNode(SubLink, each)->subselect), castNode(SubLink, each));
        }
    });
    for (int i = list_length(query->cteList); i-- > 0;) {
        visit(castNode(Query, static_cast<CommonTableExpr*>(list_nth(query->cteList, i))->ctequery), nullptr);
    }
}

void for_each_level(const Level& level, FunctionRef<void(const Level&)> visit) {
    visit(level);
    for_each_child(level.query, [&](Query* child, const SubLink*) { for_each_level({child, &level}, visit); });
}

void for_each_column(Node* expression, Index depth, FunctionRef<void(Var*)> visit) {
    const auto note = [&](Node* each) {
        if (IsA(each, Var) && castNode(Var, each)->varlevelsup == depth) {
            visit(castNode(Var, each));
        }
    };
    if (expression != nullptr && IsA(expression, Query)) {
        for_each_node(castNode(Query, expression), note);
        for_each_child(castNode(Query, expression),
                       [&](Query* child, const SubLink*) { for_each_column(node(child), depth + 1, visit); });
        return;
    }
    walk(expression, [&](Node* each) {
        note(each);
        if (IsA(each, Query)) {
            for_each_column(each, depth + 1, visit);
        }
        return true;
    });
}

Vector<int> entries_read(const Query* query) {
    Vector<int> entries;
    add_entries(query->setOperations != nullptr ? query->setOperations : node(query->jointree), entries);
    return entries;
}

Vector<TargetEntry*> outputs_of(const Query* query) {
    Vector<TargetEntry*> outputs;
    std::ranges::copy_if(elements<TargetEntry>(query->targetList), std::back_inserter(outputs),
                         [](const TargetEntry* target) { return !target->resjunk; });
    return outputs;
}

Nodes expressions_of(List* clauses, List* targets) {
    return elements<Node>(get_sortgrouplist_exprs(clauses, targets));
}

pg::ColumnType type_of(const Node* expression) {
    return {exprType(expression), exprTypmod(expression), exprCollation(expression)};
}

void add_clause(List*& clauses, List*& targets, Node* expression, const SortGroupClause* like) {
    const Vector<TargetEntry*> known = elements<TargetEntry>(targets);
    const auto is_it = [&](const void* other) { return equal(other, expression); };
    if (std::ranges::any_of(expressions_of(clauses, targets), is_it)) {
        return;
    }
    const auto found = std::ranges::find_if(known, is_it, &TargetEntry::expr);
    TargetEntry* target = found != known.end() ? *found : nullptr;
    if (target == nullptr) {
        target = makeTargetEntry(reinterpret_cast<Expr*>(copy(expression)), static_cast<AttrNumber>(known.size() + 1),
                                 nullptr, true);
        targets = lappend(targets, target);
    }
    SortGroupClause* clause = like != nullptr ? copy(like) : makeNode(SortGroupClause);
    clause->tleSortGroupRef = assignSortGroupRef(target, targets);
    if (like == nullptr) {
        const TypeCacheEntry* type = lookup_type_cache(exprType(expression), TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR);
        clause->sortop = type->lt_opr;
        clause->eqop = type->eq_opr;
    }
    clauses = lappend(clauses, clause);
}

Node* cast_by_text(Node* value, Oid type) {
    CoerceViaIO* cast = makeNode(CoerceViaIO);
    cast->arg = reinterpret_cast<Expr*>(value);
    cast->resulttype = type;
    cast->resultcollid = get_typcollation(type);
    cast->coerceformat = COERCE_EXPLICIT_CAST;
    cast->location = -1;
    return node(cast);
}

} // namespace cdc::transform::tree
