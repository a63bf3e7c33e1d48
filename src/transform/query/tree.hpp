// Reading and changing a query as the server has analyzed it.
#pragma once

#include "pg/relation.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace cdc::transform::tree {

template <class T>
Node* node(T* pointer) {
    return reinterpret_cast<Node*>(pointer);
}

template <class T>
T* copy(const T* original) {
    return static_cast<T*>(copyObjectImpl(original));
}

template <class T>
Vector<T*> elements(const List* list) {
    Vector<T*> all;
    for (int i = 0; i < list_length(list); ++i) {
        all.push_back(static_cast<T*>(list_nth(list, i)));
    }
    return all;
}

using Nodes = Vector<Node*>;

// A query, with those around it.
struct Level {
    Query* query;
    const Level* outer = nullptr;

    const Level& up(Index levels) const { return levels == 0 ? *this : outer->up(levels - 1); }
    RangeTblEntry* entry(int index) const { return rt_fetch(index, query->rtable); }

    // The query behind a subquery or a WITH query of its range table. Nothing for an input, for the reference of a
    // recursive query to itself, and for any other entry.
    std::optional<Level> behind(const RangeTblEntry& entry) const;
    CommonTableExpr* with_query(const RangeTblEntry& entry) const;
};

// The number, from 0, of the input that an entry stands for.
std::optional<int> input_of(const RangeTblEntry& entry);

// The position, from 0, of a column among those that an entry has. Columns without a name don't count.
int position_in(const RangeTblEntry& entry, int attribute);

Query* analyze(const String& statement);

// Analyzes a text that reads inputs with these columns, each given as `NULL::type AS name`.
Query* analyze_over(const Vector<Vector<Sql>>& inputs, const String& text);

// The caller has pinned the syntax.
String deparse(Query* query);

// Visits the nodes of an expression, parents first, and their children if `visit` returns true. It gives the query of a
// subquery, and nothing inside that.
void walk(Node* expression, FunctionRef<bool(Node*)> visit);

// A copy of an expression, in which `replace` has had its say on each node: null to go on to the children.
Node* replaced(Node* expression, FunctionRef<Node*(Node*)> replace);

// The same for all of a query's own expressions, in place.
void replace_in(Query* query, FunctionRef<Node*(Node*)> replace);

// Visits each node of a query's own expressions.
void for_each_node(Query* query, FunctionRef<void(Node*)> visit);

// Visits the queries directly inside one. `link` is null unless that is in an expression. WITH queries come last, and
// each before those that it can read.
void for_each_child(Query* query, FunctionRef<void(Query* child, const SubLink* link)> visit);

// Visits a query and all inside it, outer ones first.
void for_each_level(const Level& level, FunctionRef<void(const Level&)> visit);

// Visits the columns that an expression or a whole query takes from the query that is `depth` levels above it.
void for_each_column(Node* expression, Index depth, FunctionRef<void(Var*)> visit);

// The entries of the range table that FROM or a set operation names, without the joins.
Vector<int> entries_read(const Query* query);

Vector<TargetEntry*> outputs_of(const Query* query);
Nodes expressions_of(List* clauses, List* targets); // of a GROUP BY, ORDER BY or DISTINCT
pg::ColumnType type_of(const Node* expression);

inline bool is_grouped(const Query* query) {
    return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != nullptr;
}

// Adds an expression to a GROUP BY or an ORDER BY that lacks it. `like` gives the direction.
void add_clause(List*& clauses, List*& targets, Node* expression, const SortGroupClause* like = nullptr);

Node* cast_by_text(Node* value, Oid type);

} // namespace cdc::transform::tree
