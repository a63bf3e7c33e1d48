#include "generated/planning.hpp"

#include "catalog/relations.hpp"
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

// The planner works through their expressions anew for each query, so their owner can't load them beforehand.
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
    bool reads_untrusted = false;
    for (const Oid table : tables) {
        const Oid schema = get_rel_namespace(table);
        if (schema == catalog_schema || !catalog::is_installed()) {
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
        } else if (!is_generated) {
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
    return plan();
}

} // namespace

void watch_planning() {
    next_planner = planner_hook != nullptr ? planner_hook : standard_planner;
    planner_hook = [](Query* query, const char* source, int options, ParamListInfo parameters) {
        const auto plan = [&] { return next_planner(query, source, options, parameters); };
        return pg::security::has(pg::security::run_as) ? pg::guard([&] { return plan_own_query(query, plan); })
                                                       : plan();
    };
}

} // namespace cdc::generated
