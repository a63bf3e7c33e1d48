#include "store/views/policy_plan.hpp"

#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/views/policies.hpp"
#include "store/views/row_security.hpp"

extern "C" {
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/plancache.h"
#include "utils/rls.h"
}

namespace cdc::store {
namespace {

// The server discards a saved plan when a relation that it lists changes. That misses two things: a change of the
// roles, and a change that arrives while the plan is still being made, which on the source itself a lock rules out.
class PolicyWatch {
public:
    static void add(Oid relation) {
        if (watch_ == nullptr) {
            start();
        }
        if (!contains(watch_->relations_, relation)) {
            watch_->relations_.push_back(relation);
        }
    }

private:
    static void start() {
        const pg::InContext session(TopMemoryContext);
        watch_ = pg::make<PolicyWatch>();
        CacheRegisterRelcacheCallback(
            [](Datum, Oid relation) {
                watch_->note_change(relation == InvalidOid || contains(watch_->relations_, relation));
            },
            0);
        for (const int cache : {AUTHOID, AUTHMEMROLEMEM, DATABASEOID}) {
            CacheRegisterSyscacheCallback(
                cache,
                [](Datum, int, uint32) {
                    watch_->note_change(true);
                    ResetPlanCache();
                },
                0);
        }
        RegisterXactCallback([](XactEvent, void*) { watch_->end_transaction(); }, nullptr);
    }

    void note_change(bool matters) { has_changed_ |= matters && !relations_.empty(); }

    void end_transaction() {
        relations_.clear();
        if (std::exchange(has_changed_, false)) {
            ResetPlanCache();
        }
    }

    static inline PolicyWatch* watch_ = nullptr;
    Vector<Oid> relations_; // whose policies this transaction has planned by
    bool has_changed_ = false;
};

void depend_on(PlannerGlobal& plan, Oid relation) {
    plan.dependsOnRole = true;
    plan.relationOids = lappend_oid(plan.relationOids, relation);
    PolicyWatch::add(relation);
}

// The values that a view passes, in the place of the source's columns.
class StoredRow {
public:
    StoredRow(const catalog::Instance& instance, const RowExpr& row)
        : instance_(instance), names_(instance.live_names()), values_(row.args) {}

    // A row passes only if it has a true value for each column that the condition reads.
    Node* substitute(Expr* condition) {
        const auto replace = [](Var* column, replace_rte_variables_context* context) {
            return pg::guard([&] { return static_cast<StoredRow*>(context->callback_arg)->value_of(*column); });
        };
        bool has_subqueries = false;
        Node* result = replace_rte_variables(reinterpret_cast<Node*>(condition), 1, 0, replace, this, &has_subqueries);
        for (auto i = static_cast<int>(names_.size()); i + 1 < list_length(values_); i += 2) {
            const auto* position = static_cast<Const*>(list_nth(values_, i));
            auto* is_unknown = static_cast<Node*>(copyObjectImpl(list_nth(values_, i + 1)));
            if (IsA(position, Const) && position->consttype == INT4OID && exprType(is_unknown) == BOOLOID &&
                read_.contains(DatumGetInt32(position->constvalue))) {
                result =
                    make_and_qual(reinterpret_cast<Node*>(make_notclause(reinterpret_cast<Expr*>(is_unknown))), result);
            }
        }
        return result;
    }

private:
    Node* value_of(const Var& column) {
        Node* value = column.varattno == InvalidAttrNumber ? whole_row(column.vartype) : field(column.varattno);
        IncrementVarSublevelsUp(value, static_cast<int>(column.varlevelsup), 0);
        return value;
    }

    // A column may be stored without its domain. That of a disabled instance may have changed since it was stored.
    Node* field(AttrNumber number) {
        pg::ColumnType type;
        get_atttypetypmodcoll(instance_.source, number, &type.type, &type.modifier, &type.collation);
        if (type.type == InvalidOid) {
            return reinterpret_cast<Node*>(makeNullConst(INT4OID, -1, InvalidOid)); // dropped
        }
        const String name = get_attname(instance_.source, number, false);
        const auto position = static_cast<int>(std::find(names_.begin(), names_.end(), name) - names_.begin());
        auto* value = position < static_cast<int>(names_.size()) && position < list_length(values_)
                          ? static_cast<Node*>(copyObjectImpl(list_nth(values_, position)))
                          : nullptr;
        if (value == nullptr || getBaseType(exprType(value)) != getBaseType(type.type)) {
            refuse_reader(instance_.current_table, text("A policy reads column \"{}\", which is not captured.", name));
        }
        read_.insert(position);
        return applyRelabelType(value, type.type, type.modifier, type.collation, COERCE_IMPLICIT_CAST, -1, false);
    }

    Node* whole_row(Oid type) {
        RowExpr* row = makeNode(RowExpr);
        for (AttrNumber number = 1; get_attname(instance_.source, number, true) != nullptr; ++number) {
            row->args = lappend(row->args, field(number));
        }
        row->row_typeid = type;
        row->row_format = COERCE_EXPLICIT_CAST;
        row->location = -1;
        return reinterpret_cast<Node*>(row);
    }

    const catalog::Instance& instance_;
    Strings names_;
    const List* values_;
    Set<int> read_; // positions in names_
};

// Locks what the subqueries of a condition read, and expands the views and the policies in them.
Query* rewritten_query(Node* condition) {
    Query* query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->querySource = QSRC_ORIGINAL;
    query->canSetTag = true;
    query->jointree = makeFromExpr(NIL, condition);
    query->hasSubLinks = checkExprHasSubLink(condition);
    AcquireRewriteLocks(query, true, false);
    return static_cast<Query*>(linitial(QueryRewrite(query)));
}

// The planner has judged the statement's fitness for parallel workers without the policies.
void limit_parallelism(PlannerInfo* root, char hazard) {
    PlannerGlobal& plan = *root->glob;
    if (hazard == PROPARALLEL_SAFE || plan.maxParallelHazard == PROPARALLEL_UNSAFE) {
        return;
    }
    plan.maxParallelHazard = hazard;
    if (hazard != PROPARALLEL_UNSAFE) {
        return;
    }
    plan.parallelModeOK = false;
    plan.parallelModeNeeded = false;
    for (const PlannerInfo* level = root; level != nullptr; level = level->parent_root) {
        for (int i = 0; i < level->simple_rel_array_size; ++i) {
            if (RelOptInfo* relation = level->simple_rel_array[i]; relation != nullptr) {
                relation->consider_parallel = false;
            }
        }
    }
}

// A saved plan outlasts a change of the setting row_security, so each run checks that.
Node* setting_check(Oid source) {
    const Oid argument = REGCLASSOID;
    const Oid function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("check_row_security"),
                                         PointerGetDatum(buildoidvector(&argument, 1)),
                                         ObjectIdGetDatum(get_namespace_oid(catalog::schema, false)));
    Const* table = makeConst(REGCLASSOID, -1, InvalidOid, sizeof(Oid), ObjectIdGetDatum(source), false, true);
    return reinterpret_cast<Node*>(
        makeFuncExpr(function, BOOLOID, lappend(NIL, table), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

Node* plan_condition(PlannerInfo* root, const Visibility& visibility, const RowExpr& row) {
    const catalog::Instance instance = catalog::get_instance(visibility.instance);
    Query* query = rewritten_query(StoredRow(instance, row).substitute(visibility.condition));
    if (adapt_view_policies != nullptr) {
        query->jointree->quals = adapt_view_policies(query->jointree->quals);
    }
    root->parse->hasSubLinks |= query->hasSubLinks;
    limit_parallelism(root, max_parallel_hazard(query));
    return eval_const_expressions(root, query->jointree->quals);
}

// An expression that is evaluated outside a plan can't have subqueries.
bool reads_a_table(const Query& query) {
    for (int i = 0; i < list_length(query.rtable); ++i) {
        if (const RTEKind kind = static_cast<RangeTblEntry*>(list_nth(query.rtable, i))->rtekind;
            kind == RTE_RELATION || kind == RTE_NAMEDTUPLESTORE) {
            return true;
        }
    }
    return false;
}

// The values of a row are copied into the subqueries of a policy, where aggregates, window functions and
// set-returning functions have no place.
bool spans_rows(Node* row) {
    return contain_aggs_of_level(row, 0) || contain_windowfuncs(row) || expression_returns_set(row);
}

} // namespace

Node* (*adapt_view_policies)(Node*) = nullptr;

Node* expand_policies(const SupportRequestSimplify& request) {
    PlannerInfo* root = request.root;
    const auto* table = static_cast<Const*>(linitial(request.fcall->args));
    const auto* row = static_cast<RowExpr*>(lsecond(request.fcall->args));
    if (root == nullptr || root->glob == nullptr || root->parse == nullptr || !reads_a_table(*root->parse) ||
        !IsA(table, Const) || table->constisnull || !IsA(row, RowExpr) ||
        spans_rows(static_cast<Node*>(lsecond(request.fcall->args)))) {
        return nullptr;
    }
    const Oid current_table = DatumGetObjectId(table->constvalue);
    depend_on(*root->glob, current_table);
    const Oid source =
        catalog::find_relation(catalog::find_user(current_table, catalog::role::table), catalog::role::source);
    for (const RelationRead& read : relations_read_by(source)) {
        depend_on(*root->glob, read.relation);
    }
    const Visibility visibility(current_table);
    if (!visibility.obstacle.empty()) {
        refuse_reader(current_table, visibility.obstacle);
    }
    if (!visibility.has_policies) {
        return makeBoolConst(true, false);
    }
    check_enable_rls(source, InvalidOid, false);
    Node* check = setting_check(source);
    return visibility.condition == nullptr ? check : make_and_qual(check, plan_condition(root, visibility, *row));
}

} // namespace cdc::store
