#include "store/live/foreign_plan.hpp"

#include "capture/transaction.hpp"
#include "catalog/cache.hpp"
#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/method.hpp"
#include "store/schema/version.hpp"

extern "C" {
#include "access/nbtree.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "storage/bufmgr.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

const catalog::Cache<catalog::Instance> instances;

// `column <operator> value` or `column <operator> ANY (value)`, by an operator of the column's own B-tree ordering.
struct Comparison {
    const Var* column;
    Expr* value;
    int strategy;
    Oid comparison; // with the column on its left
    Oid function;   // compares the column with the value; invalid for ANY
};

const Var* own_column(void* node, const RelOptInfo* relation) {
    while (IsA(node, RelabelType)) {
        node = static_cast<RelabelType*>(node)->arg;
    }
    const auto* column = static_cast<const Var*>(node);
    return IsA(node, Var) && static_cast<Index>(column->varno) == relation->relid && column->varattno > 0 ? column
                                                                                                          : nullptr;
}

std::optional<Comparison> as_comparison(PlannerInfo* root, const RelOptInfo* relation, Expr* clause) {
    const bool is_any = IsA(clause, ScalarArrayOpExpr);
    if (!is_any && !(IsA(clause, OpExpr) && list_length(reinterpret_cast<OpExpr*>(clause)->args) == 2)) {
        return std::nullopt;
    }
    const auto* any = reinterpret_cast<ScalarArrayOpExpr*>(clause);
    const auto* plain = reinterpret_cast<OpExpr*>(clause);
    if (is_any && !any->useOr) {
        return std::nullopt;
    }
    const List* sides = is_any ? any->args : plain->args;
    const bool reversed = !is_any && own_column(linitial(sides), relation) == nullptr;
    const Var* column = own_column(list_nth(sides, reversed ? 1 : 0), relation);
    auto* value = static_cast<Node*>(list_nth(sides, reversed ? 0 : 1));
    if (column == nullptr || bms_is_member(static_cast<int>(relation->relid), pull_varnos(root, value)) ||
        contain_volatile_functions(value) || contain_subplans(value) ||
        (column->varcollid != InvalidOid && column->varcollid != (is_any ? any->inputcollid : plain->inputcollid))) {
        return std::nullopt;
    }
    const Oid written = is_any ? any->opno : plain->opno;
    const Oid comparison = reversed ? get_commutator(written) : written;
    const Oid family = lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    if (comparison == InvalidOid || !op_in_opfamily(comparison, family)) {
        return std::nullopt;
    }
    int strategy = 0;
    Oid left = InvalidOid;
    Oid right = InvalidOid;
    get_op_opfamily_properties(comparison, family, false, &strategy, &left, &right);
    return Comparison{column, reinterpret_cast<Expr*>(value), strategy, comparison,
                      is_any ? InvalidOid : get_opfamily_proc(family, left, right, BTORDER_PROC)};
}

bool changes_on_rescan(Node* node, void* context) {
    if (node == nullptr) {
        return false;
    }
    if (IsA(node, Var) || IsA(node, PlaceHolderVar) ||
        (IsA(node, Param) && reinterpret_cast<Param*>(node)->paramkind != PARAM_EXTERN)) {
        return true;
    }
    return pg::compat::walk_expression(node, changes_on_rescan, context);
}

// Sorts a scan's conditions by the use that the reader has for them.
class Pushdown {
public:
    Pushdown(PlannerInfo* root, const RelOptInfo* relation, Oid table, const List* clauses)
        : instance_(instance_behind(table)), table_(table) {
        for (int i = 0; i < list_length(clauses); ++i) {
            auto* clause = static_cast<Expr*>(list_nth(clauses, i));
            if (const std::optional<Comparison> comparison = as_comparison(root, relation, clause)) {
                add(clause, *comparison);
            }
        }
        int position = 1;
        for (; key_equalities_.contains(position); ++position) {
            add_key_value(key_equalities_.at(position));
        }
        if (!is_lookup && key_lists_.contains(position)) {
            add_key_value(key_lists_.at(position));
            while (key_equalities_.contains(++position) && !varies(key_equalities_.at(position))) {
                add_key_value(key_equalities_.at(position));
            }
        }
    }

    std::array<List*, key_values + 1> expressions{};
    List* strategies = NIL;
    List* operators = NIL;
    bool is_lookup = false;
    bool is_commit_lookup = false; // each rescan of a log table asks for one LSN
    bool open_only = false;

private:
    static bool varies(const Comparison& comparison) {
        return changes_on_rescan(reinterpret_cast<Node*>(comparison.value), nullptr);
    }

    void add_key_value(const Comparison& equality) {
        expressions[key_values] = lappend(expressions[key_values], equality.value);
        operators = lappend_oid(lappend_oid(operators, equality.comparison), equality.function);
        is_lookup |= varies(equality);
    }

    void add(Expr* clause, const Comparison& comparison) {
        const StringView name = get_attname(table_, comparison.column->varattno, false);
        const catalog::StoredColumn* column = instance_.find_column(name);
        const bool is_equality = comparison.strategy == BTEqualStrategyNumber && comparison.function != InvalidOid;
        if (column != nullptr && column->key_position > 0) {
            if (!varies(comparison)) {
                expressions[key_conditions] = lappend(expressions[key_conditions], clause);
            }
            if (is_equality) {
                key_equalities_.emplace(column->key_position, comparison);
            } else if (comparison.strategy == BTEqualStrategyNumber && !varies(comparison)) {
                key_lists_.emplace(column->key_position, comparison);
            }
        } else if (name == column_name(Header::from) || name == column_name(Header::lsn)) {
            add_bound(clause, comparison, name == column_name(Header::from));
            is_commit_lookup |=
                table_ == instance_.log_table && name == column_name(Header::lsn) && is_equality && varies(comparison);
        } else if (name == column_name(Header::to) && is_equality && IsA(comparison.value, Const)) {
            const auto* end = reinterpret_cast<Const*>(comparison.value);
            open_only |= end->consttype == TIMESTAMPTZOID && !end->constisnull &&
                         DatumGetTimestampTz(end->constvalue) == DT_NOEND;
        }
    }

    // A pending table's bounds only say how late an instant is asked for. In a log table, a commit time is the LSN
    // unless it comes from another database.
    void add_bound(Expr* clause, const Comparison& comparison, bool is_time) {
        const bool is_log = table_ == instance_.log_table;
        const bool is_bound = is_log ? !is_time || has_local_times(instance_.id) : is_time;
        if (is_bound) {
            expressions[bound_values] = lappend(expressions[bound_values], comparison.value);
            strategies = lappend_int(strategies, comparison.strategy);
        }
        if (is_log && (!is_bound || comparison.function == InvalidOid) && !varies(comparison)) {
            expressions[commit_conditions] = lappend(expressions[commit_conditions], clause);
        }
    }

    const catalog::Instance& instance_;
    Oid table_;
    Map<int, Comparison> key_equalities_; // by the position in the key
    Map<int, Comparison> key_lists_;      // likewise, = ANY
};

List* columns_used(const RelOptInfo* relation, List* clauses) {
    Bitmapset* used = nullptr;
    pull_varattnos(reinterpret_cast<Node*>(relation->reltarget->exprs), relation->relid, &used);
    pull_varattnos(reinterpret_cast<Node*>(clauses), relation->relid, &used);
    const bool whole_row = bms_is_member(-FirstLowInvalidHeapAttributeNumber, used);
    List* positions = NIL;
    for (int number = 1; number <= relation->max_attr; ++number) {
        if (whole_row || bms_is_member(number - FirstLowInvalidHeapAttributeNumber, used)) {
            positions = lappend_int(positions, number - 1);
        }
    }
    return positions;
}

struct LogSize {
    double commits = 0;
    double changes = 0;
};

constexpr int counted_commits = 200;

// Counts the first commits. If they aren't all, the log is taken to be `beyond` times as large.
LogSize estimate_log(const catalog::Instance& instance, capture::Range range) {
    constexpr double beyond = 50;
    LogSize size;
    for (capture::CommitScan commits(instance.id, range, GetActiveSnapshot()); size.commits < counted_commits;
         ++size.commits) {
        if (!commits.next()) {
            return size;
        }
        size.changes += static_cast<double>(commits.row().changes());
    }
    return {size.commits * beyond, size.changes * beyond};
}

double estimate_rows(const catalog::Instance& instance, bool pending) {
    if (!ActiveSnapshotSet()) {
        return counted_commits;
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance.id, GetActiveSnapshot());
    const capture::OpenChanges* own = capture::own_batch(instance.id);
    return (own == nullptr ? 1 : static_cast<double>(own->changes) + 1) +
           estimate_log(instance, {.after = pending && cursor ? cursor->lsn : no_lsn}).changes;
}

// Each probe starts a reader, and may pass over other commits for the ends of its changes: see change_ends.hpp.
Path* commit_lookup_path(PlannerInfo* root, RelOptInfo* relation, Oid table, Relids outer) {
    constexpr double rows_per_reader = 25;
    const catalog::Instance& instance = instance_behind(table);
    const LogSize log = estimate_log(instance, {});
    const double rows = clamp_row_est(log.changes / std::max(log.commits, 1.0));
    double read = rows_per_reader + rows;
    const List* used = columns_used(
        relation, extract_actual_clauses(list_concat_copy(relation->baserestrictinfo, relation->joininfo), false));
    if (list_member_int(used, get_attnum(table, column_name(Header::to)) - 1)) {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance.id, GetActiveSnapshot());
        read +=
            rows + (!cursor || !instance.keeps_history()
                        ? log.changes
                        : estimate_log(instance, {.through = std::max(cursor->unversioned_lsn, cursor->history_from)})
                                  .changes +
                              estimate_log(instance, {.after = cursor->lsn}).changes);
    }
    return pg::compat::foreign_path(root, relation, rows, 0, read * cpu_tuple_cost, outer);
}

// A parallel worker doesn't know which pages have the changes of its leader's transaction, and reads the whole change
// table for them.
bool suits_workers(const catalog::Instance& instance) {
    const auto pages = [](Oid table) { return RelationGetNumberOfBlocks(pg::OpenRelation(table, AccessShareLock)); };
    return !capture::has_own_changes() || pages(instance.change_table) <= pages(instance.current_table);
}

void get_size(PlannerInfo* root, RelOptInfo* relation, Oid table) {
    const catalog::Instance& instance = instance_behind(table);
    require_store_access(instance, relation->userid == InvalidOid ? GetUserId() : relation->userid);
    root->glob->dependsOnRole |= relation->userid == InvalidOid;
    relation->tuples = estimate_rows(instance, table == instance.pending_table);
    relation->rows = clamp_row_est(relation->tuples *
                                   clauselist_selectivity(root, relation->baserestrictinfo, 0, JOIN_INNER, nullptr));
}

// A join can only probe a live view by key if every branch of the view offers a path for that.
List* lookup_clauses(PlannerInfo* root, RelOptInfo* relation) {
    List* clauses = NIL;
    for (int i = 0; i < list_length(relation->joininfo); ++i) {
        auto* clause = static_cast<RestrictInfo*>(list_nth(relation->joininfo, i));
        if (join_clause_is_movable_to(clause, relation)) {
            clauses = lappend(clauses, clause);
        }
    }
    const auto is_column = [](PlannerInfo*, RelOptInfo* own, EquivalenceClass*, EquivalenceMember* member,
                              void* number) {
        const Var* column = own_column(member->em_expr, own);
        return column != nullptr && column->varattno == *static_cast<int*>(number);
    };
    for (int number = 1; relation->has_eclass_joins && number <= relation->max_attr; ++number) {
        clauses = list_concat(clauses, generate_implied_equalities_for_column(root, relation, is_column, &number,
                                                                              relation->lateral_referencers));
    }
    return clauses;
}

void get_paths(PlannerInfo* root, RelOptInfo* relation, Oid table) {
    // Dearer than a lookup even without a backlog, or the planner would drop the paths for lookups.
    const Cost reading = (relation->tuples + 1) * cpu_tuple_cost;
    add_path(relation, pg::compat::foreign_path(root, relation, relation->rows, 0, reading, relation->lateral_relids));
    const List* clauses = lookup_clauses(root, relation);
    for (int i = 0; i < list_length(clauses); ++i) {
        auto* clause = static_cast<RestrictInfo*>(list_nth(clauses, i));
        const Pushdown pushdown(root, relation, table,
                                lcons(clause->clause, extract_actual_clauses(relation->baserestrictinfo, false)));
        Relids outer = bms_del_member(bms_union(clause->clause_relids, relation->lateral_relids),
                                      static_cast<int>(relation->relid));
        if (pushdown.is_lookup && !bms_is_empty(outer)) {
            add_path(relation, pg::compat::foreign_path(root, relation, 1, 0, cpu_tuple_cost, outer));
        } else if (pushdown.is_commit_lookup && !bms_is_empty(outer) && ActiveSnapshotSet()) {
            add_path(relation, commit_lookup_path(root, relation, table, outer));
        }
    }
}

ForeignScan* get_plan(PlannerInfo* root, RelOptInfo* relation, Oid table, List* targets, List* restrictions) {
    List* clauses = extract_actual_clauses(restrictions, false);
    const Pushdown pushdown(root, relation, table, clauses);
    List* expressions = NIL;
    List* counts = NIL;
    for (const List* each : pushdown.expressions) {
        expressions = list_concat(expressions, each);
        counts = lappend_int(counts, list_length(each));
    }
    const auto flag = [](bool is_set) { return is_set ? lappend_int(NIL, 1) : NIL; };
    List* parts = NIL;
    for (List* part :
         {columns_used(relation, clauses), pushdown.strategies, pushdown.operators, flag(pushdown.is_lookup),
          flag(pushdown.open_only), flag(relation->userid != InvalidOid), counts}) {
        parts = lappend(parts, part);
    }
    auto* copied = static_cast<List*>(copyObjectImpl(expressions));
    return make_foreignscan(targets, clauses, relation->relid, copied, parts, NIL, NIL, nullptr);
}

} // namespace

const catalog::Instance& instance_behind(Oid foreign_table) {
    const catalog::Instance* instance =
        instances.get(foreign_table, [&](Vector<Oid>& watched) -> const catalog::Instance* {
            const ObjectId id = std::max(catalog::find_user(foreign_table, catalog::role::pending),
                                         catalog::find_user(foreign_table, catalog::role::log));
            std::optional<catalog::Instance> found = catalog::find_instance(id);
            if (!found) {
                return nullptr;
            }
            watched.push_back(found->change_table);
            return pg::make<catalog::Instance>(std::move(*found));
        });
    if (instance == nullptr) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} belongs to no captured table", pg::display_name(foreign_table)),
                 {.hint = text("After a restore of the schema alone, call cdc_enable_table again.")});
    }
    return *instance;
}

List* plan_expressions(const ForeignScan& plan, PlanExpressions which) {
    const List* counts = plan_part(plan, expression_counts);
    int first = 0;
    for (int i = 0; i < which; ++i) {
        first += list_nth_int(counts, i);
    }
    const int count = list_nth_int(counts, which);
    return count == 0 ? NIL : list_truncate(list_copy_tail(plan.fdw_exprs, first), count);
}

void set_planner_callbacks(FdwRoutine& routine) {
    routine.GetForeignRelSize = [](PlannerInfo* root, RelOptInfo* relation, Oid table) {
        pg::guard([&] { get_size(root, relation, table); });
    };
    routine.GetForeignPaths = [](PlannerInfo* root, RelOptInfo* relation, Oid table) {
        pg::guard([&] { get_paths(root, relation, table); });
    };
    routine.GetForeignPlan = [](PlannerInfo* root, RelOptInfo* relation, Oid table, ForeignPath*, List* targets,
                                List* restrictions, Plan*) {
        return pg::guard([&] { return get_plan(root, relation, table, targets, restrictions); });
    };
    routine.IsForeignScanParallelSafe = [](PlannerInfo*, RelOptInfo*, RangeTblEntry* table) {
        return pg::guard([table] { return suits_workers(instance_behind(table->relid)); });
    };
}

} // namespace cdc::store
