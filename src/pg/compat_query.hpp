// The differences between PostgreSQL 15, 16, 17 and 18 in the shape of a rewritten query, and in changing one.
#pragma once

#include "pg/compat.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
}

namespace cdc::pg::compat {

// The entries of a query's range table that its FROM clause names.
inline Relids relations_read(const Query* query) {
#if PG_VERSION_NUM >= 160000
    return get_relids_in_jointree(reinterpret_cast<Node*>(query->jointree), false, false);
#else
    return get_relids_in_jointree(reinterpret_cast<Node*>(query->jointree), false);
#endif
}

// Copies a node, with what `replace` makes of each of its children.
inline Node* map_expression(Node* node, Node* (*replace)(Node*, void*), void* context) {
#if PG_VERSION_NUM >= 160000
    return expression_tree_mutator(node, replace, context);
#else
    return expression_tree_mutator(node, reinterpret_cast<Node* (*)()>(reinterpret_cast<void (*)()>(replace)), context);
#endif
}

// The entry that names the relation behind an entry of a range table, and has the server check the rights on it. For a
// view that has become a subquery it may be another entry. Null for anything but a relation or such a view.
inline RangeTblEntry* relation_entry(RangeTblEntry* entry) {
    if (entry->rtekind != RTE_SUBQUERY) {
        return entry->rtekind == RTE_RELATION ? entry : nullptr;
    }
#if PG_VERSION_NUM >= 160000
    return entry->relkind == RELKIND_VIEW ? entry : nullptr;
#else
    auto* old =
        entry->subquery->rtable == NIL ? nullptr : static_cast<RangeTblEntry*>(linitial(entry->subquery->rtable));
    const bool is_view = old != nullptr && old->rtekind == RTE_RELATION && old->relkind == RELKIND_VIEW &&
                         (old->requiredPerms & ACL_SELECT) != 0;
    return is_view ? old : nullptr;
#endif
}

// The query with the expressions of GROUP BY in its select list and HAVING, where the parser has put columns of a
// range table entry for the groups.
inline const Query* with_group_expressions(const Query* query) {
#if PG_VERSION_NUM >= 180000
    if (query->hasGroupRTE) {
        auto* copy = static_cast<Query*>(copyObjectImpl(query));
        copy->targetList =
            reinterpret_cast<List*>(flatten_group_exprs(nullptr, copy, reinterpret_cast<Node*>(copy->targetList)));
        copy->havingQual = flatten_group_exprs(nullptr, copy, copy->havingQual);
        return copy;
    }
#endif
    return query;
}

// Has the server check no rights for an entry.
inline void clear_rights(RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 160000
    entry->perminfoindex = 0;
#else
    entry->requiredPerms = 0;
#endif
}

} // namespace cdc::pg::compat
