#include "store/views/history_plan.hpp"

#include "catalog/cache.hpp"
#include "catalog/relations.hpp"
#include "catalog/settings.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "store/schema/version.hpp"
#include "store/views/history_scan.hpp"
#include "catalog/instance.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

set_rel_pathlist_hook_type next_history_paths = nullptr;

// `column <operator> value`, whichever way round it was written.
struct ColumnBound {
    RestrictInfo* condition;
    bool is_reversed;
    AttrNumber column;
    Oid comparison;
    Oid collation;
    Node* value;
};

AttrNumber number_in(const RelOptInfo* relation, void* node) {
    while (IsA(node, RelabelType)) {
        node = static_cast<RelabelType*>(node)->arg;
    }
    const auto* column = static_cast<const Var*>(node);
    return IsA(node, Var) && static_cast<Index>(column->varno) == relation->relid ? column->varattno
                                                                                  : InvalidAttrNumber;
}

Vector<ColumnBound> bounds_among(PlannerInfo* root, RelOptInfo* relation, const List* conditions) {
    Vector<ColumnBound> bounds;
    for (int i = 0; i < list_length(conditions); ++i) {
        auto* condition = static_cast<RestrictInfo*>(list_nth(conditions, i));
        const auto* call = reinterpret_cast<OpExpr*>(condition->clause);
        if (!IsA(call, OpExpr) || list_length(call->args) != 2 ||
            !restriction_is_securely_promotable(condition, relation)) {
            continue;
        }
        const bool is_reversed = number_in(relation, linitial(call->args)) <= 0;
        const AttrNumber column = number_in(relation, list_nth(call->args, is_reversed ? 1 : 0));
        auto* value = static_cast<Node*>(list_nth(call->args, is_reversed ? 0 : 1));
        const Oid comparison = is_reversed ? get_commutator(call->opno) : call->opno;
        if (column > 0 && comparison != InvalidOid && !contain_volatile_functions(value) && !contain_subplans(value) &&
            !bms_is_member(static_cast<int>(relation->relid), pull_varnos(root, value))) {
            bounds.push_back({condition, is_reversed, column, comparison, call->inputcollid, value});
        }
    }
    return bounds;
}

// The first bound on a column by one of some strategies of an operator family.
const ColumnBound* find_bound(const Vector<ColumnBound>& bounds, int column, Oid family, Oid collation,
                              std::initializer_list<int> strategies) {
    const auto found = std::ranges::find_if(bounds, [&](const ColumnBound& bound) {
        return bound.column == column && (collation == InvalidOid || collation == bound.collation) &&
               contains(strategies, get_op_opfamily_strategy(bound.comparison, family));
    });
    return found == bounds.end() ? nullptr : &*found;
}

const ColumnBound* find_earliest_end(const Vector<ColumnBound>& bounds, const IndexOptInfo& index) {
    const int last = index.nkeycolumns - 1;
    return find_bound(bounds, index.indexkeys[last], index.opfamily[last], InvalidOid,
                      {BTGreaterStrategyNumber, BTGreaterEqualStrategyNumber});
}

const ColumnBound* find_latest_start(const Vector<ColumnBound>& bounds, const IndexOptInfo& index, AttrNumber start) {
    return find_bound(bounds, start, index.opfamily[index.nkeycolumns - 1], InvalidOid,
                      {BTLessStrategyNumber, BTLessEqualStrategyNumber});
}

bool has_system_columns(const RelOptInfo* relation, const List* conditions) {
    Bitmapset* used = nullptr;
    pull_varattnos(reinterpret_cast<Node*>(relation->reltarget->exprs), relation->relid, &used);
    for (int i = 0; i < list_length(conditions); ++i) {
        auto* clause = reinterpret_cast<Node*>(static_cast<RestrictInfo*>(list_nth(conditions, i))->clause);
        pull_varattnos(clause, relation->relid, &used);
    }
    const int first = bms_next_member(used, -1);
    return first >= 0 && first + FirstLowInvalidHeapAttributeNumber < 0;
}

// The path's private list has the plan's private list and its expressions.
const CustomPathMethods history_path_methods{
    .CustomName = history_scan_name,
    .PlanCustomPath =
        [](PlannerInfo*, RelOptInfo* relation, CustomPath* path, List* targets, List* conditions, List*) {
            CustomScan* plan = makeNode(CustomScan);
            plan->scan.plan.targetlist = targets;
            plan->scan.plan.qual = extract_actual_clauses(conditions, false);
            plan->scan.scanrelid = relation->relid;
            plan->custom_private = static_cast<List*>(linitial(path->custom_private));
            plan->custom_exprs = static_cast<List*>(copyObjectImpl(lsecond(path->custom_private)));
            plan->methods = &history_scan_methods;
            return &plan->scan.plan;
        },
    .ReparameterizeCustomPathByChild = nullptr};

// Whether both bounds are the same instant, as in the as-of function and in a join by time.
bool is_one_instant(const Node* earliest_end, const Node* latest_start) {
    return equal(earliest_end, latest_start) ||
           (IsA(earliest_end, MinMaxExpr) &&
            list_member(reinterpret_cast<const MinMaxExpr*>(earliest_end)->args, latest_start));
}

// The scan reads a part of what the index alone would, so it is priced below every other path with its parameters. The
// average key says nothing of the one that is asked for.
bool add_key_path(PlannerInfo* root, RelOptInfo* relation, const IndexOptInfo& index, AttrNumber start,
                  ParamPathInfo* parameters) {
    List* conditions =
        list_concat_copy(relation->baserestrictinfo, parameters == nullptr ? NIL : parameters->ppi_clauses);
    const Vector<ColumnBound> bounds = bounds_among(root, relation, conditions);
    const int last = index.nkeycolumns - 1;
    const ColumnBound* end = find_earliest_end(bounds, index);
    const ColumnBound* begun = find_latest_start(bounds, index, start);
    if (end == nullptr || begun == nullptr || exprType(begun->value) != TIMESTAMPTZOID ||
        has_system_columns(relation, conditions)) {
        return false;
    }
    List* parts = lappend_oid(NIL, index.indexoid);
    List* values = NIL;
    for (int i = 0; i <= last; ++i) {
        const ColumnBound* bound = i == last ? end
                                             : find_bound(bounds, index.indexkeys[i], index.opfamily[i],
                                                          index.indexcollations[i], {BTEqualStrategyNumber});
        if (bound == nullptr) {
            return false;
        }
        parts = lappend_oid(lappend_oid(parts, bound->comparison), bound->collation);
        values = lappend(values, bound->value);
    }
    CustomPath* path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = relation;
    path->path.pathtarget = relation->reltarget;
    path->path.param_info = parameters;
    path->path.parallel_safe = relation->consider_parallel;
    path->path.rows = is_one_instant(end->value, begun->value) ? 1
                      : parameters == nullptr                  ? relation->rows
                                                               : parameters->ppi_rows;
    path->path.total_cost = (1 + path->path.rows) * random_page_cost;
    for (int i = 0; i < list_length(relation->pathlist); ++i) {
        if (const auto* other = static_cast<Path*>(list_nth(relation->pathlist, i));
            bms_is_subset(PATH_REQ_OUTER(other), PATH_REQ_OUTER(&path->path))) {
            path->path.total_cost = std::min(path->path.total_cost, 0.9 * other->total_cost);
        }
    }
    path->custom_private = lappend(lappend(NIL, parts), lappend(values, begun->value));
    path->methods = &history_path_methods;
    add_path(relation, &path->path);
    return true;
}

// A hash or merge join tests each outer row against every version of its key. The planner would count that for a table,
// but doesn't see the statistics through a view's union.
Cost cost_of_joining_by_key(PlannerInfo* root, const RelOptInfo* relation, const IndexOptInfo& index, Relids outer) {
    double outer_rows = 1;
    for (int i = -1; (i = bms_next_member(outer, i)) >= 0;) {
        const RelOptInfo* other = i < root->simple_rel_array_size ? root->simple_rel_array[i] : nullptr;
        outer_rows = std::max(outer_rows, other == nullptr ? 1 : other->rows);
    }
    Selectivity share_of_a_key = 1;
    for (int i = 0; i < index.nkeycolumns - 1; ++i) {
        auto* column = reinterpret_cast<Node*>(static_cast<TargetEntry*>(list_nth(index.indextlist, i))->expr);
        Selectivity most_common = 0;
        Selectivity share = 1;
        estimate_hash_bucket_stats(root, column, std::max(relation->tuples, 1.0), &most_common, &share);
        share_of_a_key = std::min(share_of_a_key, share);
    }
    return outer_rows * relation->tuples * share_of_a_key * 2 * cpu_operator_cost;
}

// Whether the table's own conditions leave one version of each key, so that a join has no others to test.
bool is_at_one_instant(PlannerInfo* root, RelOptInfo* relation, const IndexOptInfo& index, AttrNumber start) {
    const Vector<ColumnBound> bounds = bounds_among(root, relation, relation->baserestrictinfo);
    const ColumnBound* end = find_earliest_end(bounds, index);
    const ColumnBound* begun = find_latest_start(bounds, index, start);
    return bms_is_empty(relation->lateral_relids) && end != nullptr && begun != nullptr &&
           is_one_instant(end->value, begun->value);
}

void add_key_paths(PlannerInfo* root, RelOptInfo* relation, const IndexOptInfo& index, AttrNumber start) {
    if (bms_is_empty(relation->lateral_relids) && add_key_path(root, relation, index, start, nullptr)) {
        return;
    }
    Cost joining = 0;
    for (int i = 0; i < list_length(relation->ppilist); ++i) {
        if (auto* parameters = static_cast<ParamPathInfo*>(list_nth(relation->ppilist, i));
            add_key_path(root, relation, index, start, parameters)) {
            joining = std::max(joining, cost_of_joining_by_key(root, relation, index, parameters->ppi_req_outer));
        }
    }
    if (is_at_one_instant(root, relation, index, start)) {
        return;
    }
    for (const List* paths : {relation->pathlist, relation->partial_pathlist}) {
        for (int i = 0; i < list_length(paths); ++i) {
            auto* path = static_cast<Path*>(list_nth(paths, i));
            path->total_cost += path->param_info == nullptr ? joining : 0;
        }
    }
}

// Scanning the ranges that may have later ends is never much slower than a sequential scan, so it takes that
// scan's place and cost.
void scan_by_ranges(PlannerInfo* root, RelOptInfo* relation, IndexOptInfo* index) {
    constexpr Selectivity most_worth_finding = 0.5;
    const Vector<ColumnBound> bounds = bounds_among(root, relation, relation->baserestrictinfo);
    const ColumnBound* end = find_earliest_end(bounds, *index);
    if (end == nullptr || !enable_bitmapscan || !bms_is_empty(relation->lateral_relids) ||
        clause_selectivity(root, reinterpret_cast<Node*>(end->condition), 0, JOIN_INNER, nullptr) >
            most_worth_finding) {
        return;
    }
    IndexClause* clause = makeNode(IndexClause);
    clause->rinfo = end->condition;
    clause->indexquals =
        lappend(NIL, end->is_reversed ? commute_restrictinfo(end->condition, end->comparison) : end->condition);
    for (List* paths : {relation->pathlist, relation->partial_pathlist}) {
        for (int i = 0; i < list_length(paths); ++i) {
            if (const auto* path = static_cast<Path*>(list_nth(paths, i)); path->pathtype == T_SeqScan) {
                BitmapHeapPath* ranges = makeNode(BitmapHeapPath);
                ranges->path = *path;
                ranges->path.type = T_BitmapHeapPath;
                ranges->path.pathtype = T_BitmapHeapScan;
                ranges->bitmapqual = &create_index_path(root, index, lappend(NIL, clause), NIL, NIL, NIL,
                                                        ForwardScanDirection, false, nullptr, 1, false)
                                          ->path;
                lfirst(list_nth_cell(paths, i)) = ranges;
            }
        }
    }
}

bool ends_with_version_end(const IndexOptInfo& index, Oid table) {
    const int last = index.nkeycolumns - 1;
    return index.indpred == NIL && !index.hypothetical && index.opcintype[last] == TIMESTAMPTZOID &&
           index.indexkeys[last] > 0 &&
           StringView(get_attname(table, static_cast<AttrNumber>(index.indexkeys[last]), false)) ==
               column_name(Header::to);
}

// A prior table's key, which is its other columns that are NOT NULL unless it is a transform's; nothing for any
// other table.
const Vector<pg::Column>& key_of_prior(Oid table) {
    static const catalog::Cache<Vector<pg::Column>> keys;
    return *keys.get(table, [table](Vector<Oid>&) {
        auto* key = pg::make<Vector<pg::Column>>();
        const ObjectId id = catalog::find_user(table, catalog::role::prior);
        if (id == 0) {
            return key;
        }
        const bool is_derived = catalog::instance_state(id).capture == catalog::transform_capture;
        const Strings names = is_derived ? catalog::get_instance(id).key_names() : Strings();
        std::ranges::copy_if(pg::columns_of(table), std::back_inserter(*key), [&](const pg::Column& column) {
            return is_derived ? contains(names, column.name)
                              : column.not_null && !column.name.view().starts_with("hdr__");
        });
        return key;
    });
}

// Models add indexes on other columns and the end, under which periods do overlap.
bool is_key_and_end(const IndexOptInfo& index, Oid table) {
    const auto is_indexed = [&](const pg::Column& part) {
        const auto i =
            std::find(index.indexkeys, index.indexkeys + index.nkeycolumns, part.position + 1) - index.indexkeys;
        return i < index.nkeycolumns && index.indexcollations[i] == part.type.collation &&
               index.opfamily[i] == lookup_type_cache(part.type.type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    };
    return !index.reverse_sort[index.nkeycolumns - 1] && std::ranges::all_of(key_of_prior(table), is_indexed);
}

void add_history_paths(PlannerInfo* root, RelOptInfo* relation, const RangeTblEntry* table) {
    if (!settings::live_scan || table->rtekind != RTE_RELATION || table->inh || table->tablesample != nullptr ||
        root->rowMarks != NIL || IS_DUMMY_REL(relation)) {
        return;
    }
    for (int i = 0; i < list_length(relation->indexlist); ++i) {
        auto* index = static_cast<IndexOptInfo*>(list_nth(relation->indexlist, i));
        if (!ends_with_version_end(*index, table->relid) || !catalog::is_installed() ||
            key_of_prior(table->relid).empty()) {
            continue;
        }
        if (index->relam == BRIN_AM_OID && index->nkeycolumns == 1) {
            scan_by_ranges(root, relation, index);
        } else if (index->relam == BTREE_AM_OID && enable_indexscan && is_key_and_end(*index, table->relid)) {
            add_key_paths(root, relation, *index, get_attnum(table->relid, column_name(Header::from)));
        }
    }
}

} // namespace

void offer_history_scans() {
    RegisterCustomScanMethods(&history_scan_methods);
    next_history_paths = set_rel_pathlist_hook;
    set_rel_pathlist_hook = [](PlannerInfo* root, RelOptInfo* relation, Index index, RangeTblEntry* table) {
        if (next_history_paths != nullptr) {
            next_history_paths(root, relation, index, table);
        }
        pg::guard([&] { add_history_paths(root, relation, table); });
    };
}

} // namespace cdc::store
