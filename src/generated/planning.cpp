#include "generated/planning.hpp"

#include "catalog/relations.hpp"
#include "pg/attached_code.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "pg/trust.hpp"

extern "C" {
#include "catalog/pg_statistic_ext.h"
#include "optimizer/planner.h"
}

namespace cdc::generated {
namespace {

planner_hook_type next_planner = nullptr;
ExecutorRun_hook_type next_run = nullptr;
ExecutorFinish_hook_type next_run_end = nullptr;

bool add_tables(Node* node, void* tables) {
    if (node == nullptr) {
        return false;
    }
    if (IsA(node, Query)) {
        return pg::compat::walk_query(reinterpret_cast<Query*>(node), add_tables, tables);
    }
    if (!IsA(node, RangeTblEntry)) {
        return pg::compat::walk_expression(node, add_tables, tables);
    }
    const auto* entry = reinterpret_cast<RangeTblEntry*>(node);
    if (entry->rtekind == RTE_RELATION && entry->relid >= FirstNormalObjectId &&
        (RELKIND_HAS_STORAGE(entry->relkind) || entry->relkind == RELKIND_PARTITIONED_TABLE)) {
        pg::guard([&] { static_cast<Set<Oid>*>(tables)->insert(entry->relid); });
    }
    return false;
}

// The planner works through the expressions of extended statistics anew for each query, so the table's owner can't load
// them beforehand.
void require_plain_statistics(Relation table) {
    const List* statistics = RelationGetStatExtList(table);
    for (int i = 0; i < list_length(statistics); ++i) {
        HeapTuple entry = SearchSysCache1(STATEXTOID, ObjectIdGetDatum(list_nth_oid(statistics, i)));
        const bool has_expressions =
            entry != nullptr && !heap_attisnull(entry, Anum_pg_statistic_ext_stxexprs, nullptr);
        if (entry != nullptr) {
            ReleaseSysCache(entry);
        }
        if (has_expressions) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     text("pg_cdc will not evaluate the statistics on expressions of {} as {}",
                          pg::display_name(table->rd_id), pg::role_name(GetUserId())),
                     {.hint = "Drop those statistics, or give the model to the table's owner."});
        }
    }
}

// A user's own tables are planned under that user's search_path, on which their functions may rely; the query's own
// names have been resolved by then. Another role's generated tables must not get that role's code run.
PlannedStmt* plan_own_query(Query* query, FunctionRef<PlannedStmt*()> plan) {
    Set<Oid> tables;
    add_tables(reinterpret_cast<Node*>(query), &tables);
    const Oid catalog_schema = get_namespace_oid(catalog::schema, true);
    Set<Oid> own_schemas;
    pg::AttachedCode code;
    bool reads_untrusted = false;
    for (const Oid table : tables) {
        const Oid schema = get_rel_namespace(table);
        if (!catalog::is_installed()) {
            continue;
        }
        if (schema == catalog_schema) {
            code.add(pg::OpenRelation(table, NoLock));
            continue;
        }
        const Vector<catalog::RelationUse> uses = catalog::uses_of(table);
        const bool is_generated = std::ranges::any_of(uses, &catalog::RelationUse::is_generated);
        if (!pg::is_trusted(pg::owner_of(table))) {
            const pg::OpenRelation relation(table, NoLock);
            pg::load_expressions_as_owner(relation);
            if (is_generated) {
                require_plain_statistics(relation);
            }
            reads_untrusted |= is_generated;
        } else if (is_generated) {
            code.add(pg::OpenRelation(table, NoLock));
        } else {
            own_schemas.insert(schema);
        }
    }
    const pg::LocalSettings settings;
    if (!own_schemas.empty()) {
        pg::use_own_search_path(settings, own_schemas);
    }
    std::optional<pg::TrustedCodeOnly> guard;
    if (reads_untrusted) {
        guard.emplace();
    }
    PlannedStmt* planned = nullptr;
    const auto make_plan = [&] { planned = plan(); };
    own_schemas.empty() ? code.run(make_plan) : make_plan();
    return planned;
}

bool is_own_table(Oid table) {
    return catalog::is_installed() &&
           (get_rel_namespace(table) == get_namespace_oid(catalog::schema, true) ||
            std::ranges::any_of(catalog::uses_of(table), &catalog::RelationUse::is_generated));
}

// Runs a step of a statement under the path for the code on the tables of pg_cdc that the statement writes.
template <class Step>
void run_own_statement(const QueryDesc* query, const Step& step) {
    const PlannedStmt* statement = query->plannedstmt;
    if (statement->resultRelations == NIL || !pg::security::has(pg::security::run_as)) {
        step();
        return;
    }
    pg::guard([&] {
        pg::AttachedCode code;
        for (int i = 0; i < list_length(statement->resultRelations); ++i) {
            const RangeTblEntry* entry = exec_rt_fetch(list_nth_int(statement->resultRelations, i), query->estate);
            const pg::OpenRelation table(entry->relid, entry->rellockmode);
            if (!pg::AttachedCode(table).empty() && is_own_table(table->rd_id)) {
                code.add(table);
            }
        }
        code.run(step);
    });
}

} // namespace

void watch_planning() {
    next_planner = planner_hook != nullptr ? planner_hook : standard_planner;
    planner_hook = [](Query* query, const char* source, int options, ParamListInfo parameters) {
        const auto plan = [&] { return next_planner(query, source, options, parameters); };
        return pg::security::has(pg::security::run_as) ? pg::guard([&] { return plan_own_query(query, plan); })
                                                       : plan();
    };
    next_run = ExecutorRun_hook != nullptr ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = [](QueryDesc* query, auto... rest) {
        run_own_statement(query, [&] { next_run(query, rest...); });
    };
    next_run_end = ExecutorFinish_hook != nullptr ? ExecutorFinish_hook : standard_ExecutorFinish;
    ExecutorFinish_hook = [](QueryDesc* query) { run_own_statement(query, [&] { next_run_end(query); }); };
}

} // namespace cdc::generated
