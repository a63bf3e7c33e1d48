#include "store/past/rewrite.hpp"

#include "pg/compat_query.hpp"
#include "pg/error.hpp"
#include "store/past/past_checks.hpp"
#include "store/past/past_rows.hpp"
#include "store/views/policies.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace cdc::store {
namespace {

using NodeVisitor = FunctionRef<void(Node*)>;

// Visits each node of a query, and the queries directly inside it, but nothing within those.
void for_each_node(Query* query, NodeVisitor visit) {
    struct Walk {
        static bool step(Node* node, void* visitor) {
            if (node == nullptr || IsA(node, RangeTblEntry)) {
                return false;
            }
            pg::guard([&] { (*static_cast<NodeVisitor*>(visitor))(node); });
            return !IsA(node, Query) && pg::compat::walk_expression(node, step, visitor);
        }
    };
    check_stack_depth();
    pg::compat::walk_query(query, Walk::step, &visit);
}

// Visits each column that a query, or one inside it, takes from the query's own range table.
void for_each_column(Query* query, int depth, FunctionRef<void(Var&)> visit) {
    for_each_node(query, [&](Node* node) {
        if (IsA(node, Query)) {
            for_each_column(reinterpret_cast<Query*>(node), depth + 1, visit);
        } else if (auto* column = reinterpret_cast<Var*>(node);
                   IsA(node, Var) && static_cast<int>(column->varlevelsup) == depth) {
            visit(*column);
        }
    });
}

[[noreturn]] void refuse_feature(Oid table, const String& feature) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("the past of {} has no {}", describe_relation(table), feature));
}

// The one system column that old rows have is tableoid. It becomes a column after the table's own.
void serve_system_columns(Query* query, int index, Oid table, Query* rows) {
    const auto number = static_cast<AttrNumber>(list_length(rows->targetList) + 1);
    bool has_whole_row = false;
    bool has_table_id = false;
    for_each_column(query, 0, [&](Var& column) {
        if (static_cast<int>(column.varno) != index || column.varattno > 0) {
            return;
        }
        if (column.varattno == InvalidAttrNumber) {
            has_whole_row = true;
        } else if (column.varattno == TableOidAttributeNumber && get_rel_relkind(table) == RELKIND_RELATION) {
            has_table_id = true;
            column.varattno = column.varattnosyn = number;
            column.varnosyn = index;
        } else {
            refuse_feature(table, text("system column \"{}\"", get_attname(table, column.varattno, false)));
        }
    });
    if (has_table_id && has_whole_row) {
        refuse_feature(table, "system column \"tableoid\" beside a whole row");
    }
    if (has_table_id) {
        Const* id = makeConst(OIDOID, -1, InvalidOid, sizeof(Oid), ObjectIdGetDatum(table), false, true);
        rows->targetList = lappend(rows->targetList, makeTargetEntry(&id->xpr, number, pstrdup("tableoid"), false));
    }
}

// A table that has no past must not show the present rows of one that has.
void check_uncaptured(const RangeTblEntry& table, Uncaptured uncaptured) {
    if (const Oid child = table.inh ? captured_descendant(table.relid) : InvalidOid;
        child != InvalidOid && past_of(child).is_kept()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot read the past of {}: it is not captured, but includes {}, which is",
                      describe_relation(table.relid), describe_relation(child)),
                 {.hint = "Read the captured tables by their own names."});
    }
    if (uncaptured == Uncaptured::error) {
        refuse_uncaptured(table.relid);
    }
}

void check_writes(const Query* query) {
    if (query->resultRelation != 0) {
        require_uncaptured(rt_fetch(query->resultRelation, query->rtable)->relid, "change");
    }
    // The server has turned a write to a view into one to its table. The view's entry is left, with a writer's lock.
    for (int index = 1; query->resultRelation != 0 && index <= list_length(query->rtable); ++index) {
        if (const RangeTblEntry* view = pg::compat::relation_entry(rt_fetch(index, query->rtable));
            view != nullptr && view->relkind == RELKIND_VIEW && view->rellockmode == RowExclusiveLock) {
            require_uncaptured(view->relid, "change");
        }
    }
    for (int i = 0; i < list_length(query->rowMarks); ++i) {
        const Index locked = static_cast<RowMarkClause*>(list_nth(query->rowMarks, i))->rti;
        if (const RangeTblEntry* table = pg::compat::relation_entry(rt_fetch(locked, query->rtable))) {
            require_uncaptured(table->relid, "lock rows of");
        }
    }
}

class Rewriter {
public:
    explicit Rewriter(const PastRequest& request) : request_(request) { inlining_ = makeNode(PlannerGlobal); }

    // What is set aside during the walk is not rewritten.
    void rewrite(Query* query, int depth) {
        check_writes(query);
        const Vector<CapturedRead> reads = captured_reads(query);
        Vector<List*> policies;
        for (int index = 1; index <= list_length(query->rtable); ++index) {
            policies.push_back(std::exchange(rt_fetch(index, query->rtable)->securityQuals, NIL));
        }
        List* write_policies = std::exchange(query->withCheckOptions, NIL);
        for_each_node(query, [&](Node* node) {
            if (IsA(node, Query)) {
                rewrite(reinterpret_cast<Query*>(node), depth + 1);
            }
        });
        query->withCheckOptions = write_policies;
        for (int i = 0; i < list_length(write_policies); ++i) {
            auto* check = static_cast<WithCheckOption*>(list_nth(write_policies, i));
            check->qual = request_.adapt_policy(check->qual);
        }
        for (int index = 1; index <= list_length(query->rtable); ++index) {
            rt_fetch(index, query->rtable)->securityQuals =
                reinterpret_cast<List*>(request_.adapt_policy(reinterpret_cast<Node*>(policies[index - 1])));
        }
        for (const CapturedRead& read : reads) {
            replace(query, read, depth);
        }
    }

    PastDependencies finish() {
        dependencies_.inlined = inlining_->invalItems;
        dependencies_.depends_on_role |= inlining_->dependsOnRole;
        return dependencies_;
    }

private:
    struct CapturedRead {
        int index;             // in the range table
        RangeTblEntry* rights; // an entry for the table that nothing reads, by which the server checks and locks it
    };

    // It also refuses the tables that have no past, and empties the subquery of a captured view.
    Vector<CapturedRead> captured_reads(Query* query) {
        Relids read = pg::compat::relations_read(query);
        if (query->resultRelation != 0 && (query->commandType != CMD_INSERT || updates_on_conflict(*query))) {
            read = bms_add_member(read, query->resultRelation);
        }
        Vector<CapturedRead> reads;
        for (int index = -1; (index = bms_next_member(read, index)) >= 0;) {
            RangeTblEntry* entry = rt_fetch(index, query->rtable);
            if (entry->rtekind == RTE_FUNCTION) {
                inline_function(query, entry);
                continue;
            }
            const RangeTblEntry* table = pg::compat::relation_entry(entry);
            if (table == nullptr || past_of(table->relid).is_timeless) {
                continue;
            }
            if (!past_of(table->relid).is_kept()) {
                if (table->relkind != RELKIND_VIEW) {
                    check_uncaptured(*table, request_.uncaptured);
                }
            } else if (table->inh || table->relkind != RELKIND_PARTITIONED_TABLE) {
                reads.push_back({index, rights_entry(*table)});
                entry->subquery = entry->rtekind == RTE_SUBQUERY ? makeNode(Query) : nullptr;
            }
        }
        return reads;
    }

    static bool updates_on_conflict(const Query& query) {
        return query.onConflict != nullptr && query.onConflict->action == ONCONFLICT_UPDATE;
    }

    static RangeTblEntry* rights_entry(const RangeTblEntry& table) {
        RangeTblEntry* entry = makeNode(RangeTblEntry);
        *entry = table;
        entry->rtekind = RTE_RELATION;
        entry->subquery = nullptr;
        entry->securityQuals = NIL;
        entry->inh = entry->inFromCl = false;
        return entry;
    }

    // The planner would do this later, and put the present tables of the body into the plan.
    void inline_function(Query* query, RangeTblEntry* entry) {
        PlannerInfo* root = makeNode(PlannerInfo);
        root->parse = query;
        root->glob = inlining_;
        const Node* call = static_cast<RangeTblFunction*>(linitial(entry->functions))->funcexpr;
        if (!IsA(call, FuncExpr) || reinterpret_cast<const FuncExpr*>(call)->funcid < FirstNormalObjectId) {
            return;
        }
        RangeTblEntry simplified = *entry;
        simplified.functions =
            reinterpret_cast<List*>(eval_const_expressions(root, reinterpret_cast<Node*>(entry->functions)));
        if (Query* body = inline_set_returning_function(root, &simplified)) {
            entry->rtekind = RTE_SUBQUERY;
            entry->subquery = body;
        }
    }

    void replace(Query* query, const CapturedRead& read, int depth) {
        RangeTblEntry* entry = rt_fetch(read.index, query->rtable);
        const Oid table = read.rights->relid;
        if (entry->tablesample != nullptr) {
            refuse_feature(table, "TABLESAMPLE");
        }
        dependencies_.depends_on_role |= read.rights->relkind == RELKIND_VIEW;
        if (read.rights->relkind == RELKIND_VIEW && restricts_reader(table)) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     text("cannot read the past of {}: the policies are on the tables beneath it",
                          describe_relation(table)));
        }
        auto* policies = static_cast<List*>(copyObjectImpl(std::exchange(entry->securityQuals, NIL)));
        ChangeVarNodes(reinterpret_cast<Node*>(policies), read.index, 1, 0);
        Query* rows = past_rows(table, policies, request_, depth, dependencies_);
        serve_system_columns(query, read.index, table, rows);

        // A view's entry lacks the names of the columns that the table has gained since the view was made.
        List* names = NIL;
        for (int i = 0; i < list_length(rows->targetList); ++i) {
            names = lappend(names, makeString(static_cast<TargetEntry*>(list_nth(rows->targetList, i))->resname));
        }
        entry->eref = makeAlias(entry->eref->aliasname, names);
        entry->rtekind = RTE_SUBQUERY;
        entry->subquery = rows;
        entry->relid = InvalidOid;
        entry->relkind = 0;
        entry->rellockmode = NoLock;
        entry->inh = entry->security_barrier = false;
        pg::compat::clear_rights(entry);
        query->rtable = lappend(query->rtable, read.rights);
    }

    const PastRequest& request_;
    PastDependencies dependencies_;
    PlannerGlobal* inlining_; // notes what the inlining of functions depends on
};

} // namespace

PastDependencies rewrite_at(Query* query, const PastRequest& request) {
    Assert(!checkExprHasSubLink(reinterpret_cast<Node*>(request.instant)));
    Rewriter rewriter(request);
    rewriter.rewrite(query, 0);
    return rewriter.finish();
}

} // namespace cdc::store
