// Every difference between PostgreSQL 15, 16, 17 and 18.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "catalog/pg_database.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_tablespace.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/pathnode.h"
#include "parser/parse_relation.h"
#include "pgstat.h"
#include "rewrite/rewriteHandler.h"
#include "storage/proc.h"
}

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "pg_cdc needs PostgreSQL 15 to 18"
#endif

namespace cdc::pg::compat {

inline bool may_create_in_schema(Oid schema, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(NamespaceRelationId, schema, role, ACL_CREATE) == ACLCHECK_OK;
#else
    return pg_namespace_aclcheck(schema, role, ACL_CREATE) == ACLCHECK_OK;
#endif
}

inline bool may_create_in_tablespace(Oid tablespace, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(TableSpaceRelationId, tablespace, role, ACL_CREATE) == ACLCHECK_OK;
#else
    return pg_tablespace_aclcheck(tablespace, role, ACL_CREATE) == ACLCHECK_OK;
#endif
}

inline bool may_use_type(Oid type, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(TypeRelationId, type, role, ACL_USAGE) == ACLCHECK_OK;
#else
    return pg_type_aclcheck(type, role, ACL_USAGE) == ACLCHECK_OK;
#endif
}

inline bool may_use_server(Oid server, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE) == ACLCHECK_OK;
#else
    return pg_foreign_server_aclcheck(server, role, ACL_USAGE) == ACLCHECK_OK;
#endif
}

inline bool may_connect(Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(DatabaseRelationId, MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK;
#else
    return pg_database_aclcheck(MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK;
#endif
}

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

inline Oid file_number(Relation relation) {
#if PG_VERSION_NUM >= 160000
    return relation->rd_locator.relNumber;
#else
    return relation->rd_node.relNode;
#endif
}

inline IndexScanDesc begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys) {
#if PG_VERSION_NUM >= 180000
    return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
    return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

// Makes one table the whole range table of an executor state.
inline void set_range_table(EState* state, RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 160000
    List* permissions = NIL;
    addRTEPermissionInfo(&permissions, entry);
#endif
#if PG_VERSION_NUM >= 180000
    ExecInitRangeTable(state, lappend(NIL, entry), permissions, bms_make_singleton(1));
#elif PG_VERSION_NUM >= 160000
    ExecInitRangeTable(state, lappend(NIL, entry), permissions);
#else
    ExecInitRangeTable(state, lappend(NIL, entry));
#endif
}

inline void init_recheck(EPQState* recheck, EState* state) {
#if PG_VERSION_NUM >= 160000
    EvalPlanQualInit(recheck, state, nullptr, NIL, -1, NIL);
#else
    EvalPlanQualInit(recheck, state, nullptr, NIL, -1);
#endif
}

inline void insert_index_entries(ResultRelInfo* table, TupleTableSlot* row, EState* state) {
#if PG_VERSION_NUM >= 160000
    list_free(ExecInsertIndexTuples(table, row, state, false, false, nullptr, NIL, false));
#else
    list_free(ExecInsertIndexTuples(table, row, state, false, false, nullptr, NIL));
#endif
}

inline Path* foreign_path(PlannerInfo* root, RelOptInfo* relation, double rows, Cost startup, Cost total,
                          Relids outer) {
#if PG_VERSION_NUM >= 180000
    ForeignPath* path =
        create_foreignscan_path(root, relation, nullptr, rows, 0, startup, total, NIL, outer, nullptr, NIL, NIL);
#elif PG_VERSION_NUM >= 170000
    ForeignPath* path =
        create_foreignscan_path(root, relation, nullptr, rows, startup, total, NIL, outer, nullptr, NIL, NIL);
#else
    ForeignPath* path =
        create_foreignscan_path(root, relation, nullptr, rows, startup, total, NIL, outer, nullptr, NIL);
#endif
    return &path->path;
}

// Calls `walker` on each child of a node that the grammar made.
inline bool walk_raw_tree(Node* node, bool (*walker)(Node*, void*), void* context) {
#if PG_VERSION_NUM >= 160000
    return raw_expression_tree_walker(node, walker, context);
#else
    return raw_expression_tree_walker(node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walker)),
                                      context);
#endif
}

inline bool walk_expression(Node* node, bool (*visit)(Node*, void*), void* context) {
#if PG_VERSION_NUM >= 160000
    return expression_tree_walker(node, visit, context);
#else
    return expression_tree_walker(node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(visit)), context);
#endif
}

// Visits each entry of a query's range table too.
inline bool walk_query(Query* query, bool (*visit)(Node*, void*), void* context) {
#if PG_VERSION_NUM >= 160000
    return query_tree_walker(query, visit, context, QTW_EXAMINE_RTES_BEFORE);
#else
    return query_tree_walker(query, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(visit)), context,
                             QTW_EXAMINE_RTES_BEFORE);
#endif
}

// The expression of a virtual generated column, whose value is in no stored row; null for any other column.
inline Expr* virtual_column([[maybe_unused]] Relation relation, [[maybe_unused]] int position) {
#if PG_VERSION_NUM >= 180000
    if (TupleDescAttr(relation->rd_att, position)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL) {
        return reinterpret_cast<Expr*>(build_generation_expression(relation, position + 1));
    }
#endif
    return nullptr;
}

// Whether a command gives a generated column another expression.
inline bool sets_expression([[maybe_unused]] const AlterTableCmd& command) {
#if PG_VERSION_NUM >= 170000
    return command.subtype == AT_SetExpression;
#else
    return false;
#endif
}

// Whether a command gives a virtual generated column other values, which takes no rewrite.
inline bool recomputes_virtual_column([[maybe_unused]] Oid table, [[maybe_unused]] const AlterTableCmd& command) {
#if PG_VERSION_NUM >= 180000
    if (command.subtype == AT_SetExpression || command.subtype == AT_AlterColumnType) {
        const AttrNumber column = get_attnum(table, command.name);
        return column > 0 && get_attgenerated(table, column) == ATTRIBUTE_GENERATED_VIRTUAL;
    }
#endif
    return false;
}

// The table that a transaction's statistics are about.
inline Oid counted_table(const PgStat_TableXactStatus& counts) {
#if PG_VERSION_NUM >= 160000
    return counts.parent->id;
#else
    return counts.parent->t_id;
#endif
}

} // namespace cdc::pg::compat
