#include "store/undo/revert_check.hpp"

#include "capture/route.hpp"
#include "pg/error.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
}

namespace cdc::store::revert {
namespace {

constexpr std::size_t most_named = 10;

using Writes = Map<Oid, pg::TableWrites>;

String rows_of(int64 count, Oid table) {
    return text("{} {} of {}", count, count == 1 ? "row" : "rows", pg::display_name(table));
}

// The first finding is in the message, and the others are in its detail.
void refuse_if_any(const Plans& plans, const char* cause, const Strings& findings, const char* hint) {
    if (findings.empty()) {
        return;
    }
    const Strings others(findings.begin() + 1, findings.begin() + std::min(findings.size(), most_named));
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("cannot {}: {} {}", plans.task, cause, findings.front()),
             {.detail = others.empty() ? String()
                                       : text("It would also {}{}.", join(others),
                                              findings.size() > most_named ? ", and more" : ""),
              .hint = hint});
}

Vector<pg::RowVersion> planned_versions(const Plans& plans, const pg::Footprint& footprint) {
    Vector<pg::RowVersion> ended;
    for (const Plan* plan : plans.tables) {
        plan->rows.rewind();
        while (TupleTableSlot* row = plan->rows.next()) {
            if (const std::optional<pg::RowVersion> version = version_in(pg::Row(row), Plan::table)) {
                footprint.add_ended_versions(*version, ended);
            }
        }
        plan->rows.rewind();
    }
    std::sort(ended.begin(), ended.end());
    return ended;
}

// The rows behind a view have no positions, so only their number is known.
Strings other_changes(const Plans& plans, const pg::Footprint& footprint, const Writes& writes) {
    const Vector<pg::RowVersion> planned = planned_versions(plans, footprint);
    Map<Oid, int64> left_over;
    int64 unexplained = 0;
    Strings findings;
    for (const auto& [table, counts] : writes) {
        const auto in_table = [id = table](const pg::RowVersion& version) { return version.table == id; };
        unexplained += left_over[table] = counts.ended - std::count_if(planned.begin(), planned.end(), in_table);
        if (counts.is_truncated) {
            findings.push_back(text("truncate {}", pg::display_name(table)));
        }
    }
    for (const Plan* plan : plans.tables) {
        unexplained -= plan->has_positions ? 0 : plan->updates + plan->deletes;
    }
    for (const auto& [table, versions] : left_over) {
        if (unexplained <= 0 || versions <= 0 || findings.size() > most_named) {
            continue;
        }
        if (pg::OpenRelation(table, AccessShareLock)->rd_rel->relam != HEAP_TABLE_AM_OID) {
            findings.push_back(text("change {}", rows_of(versions, table)));
            continue;
        }
        for (const pg::ChangedRow& row : footprint.other_changes(table, planned, versions, most_named + 1)) {
            findings.push_back(text("{} {} of {}", row.is_deleted ? "delete" : "change",
                                    row.key.empty() ? String("a row") : text("row {}", row.key),
                                    pg::display_name(table)));
        }
    }
    return findings;
}

// A table that isn't captured may gain rows, as an audit log does.
Strings other_inserts(const Plans& plans, const Writes& writes) {
    Map<Oid, int64> added;
    bool writes_through_view = false;
    for (const Plan* plan : plans.tables) {
        added[plan->instance.source] = plan->deletes - plan->inserts;
        writes_through_view |= !plan->has_positions;
    }
    for (const auto& [table, counts] : writes) {
        if (const Plan* plan = plans.find(table)) {
            added[plan->instance.source] += counts.added;
        } else if (const ObjectId id = capture::instance_of(table); id != 0 && catalog::instance_state(id).enabled) {
            added[table] += counts.added;
        }
    }
    Strings findings;
    for (const auto& [table, count] : added) {
        if (count > 0 && !writes_through_view) {
            findings.push_back(
                text("add {} to {}", count == 1 ? String("a row") : text("{} rows", count), pg::display_name(table)));
        }
    }
    return findings;
}

Sql differing_columns(const Plan& plan) {
    const catalog::Instance& instance = plan.instance;
    const auto name_if_different = [&](const String& name) {
        return sql("CASE WHEN NOT pg_catalog.record_image_eq(ROW({present}), ROW({wanted})) THEN {name} END",
                   {{"present", stored_values(instance, {name}, "s")},
                    {"wanted", plan.outcome(name)},
                    {"name", Literal{name}}});
    };
    return Sql("pg_catalog.array_to_string(ARRAY[") + join_each(instance.live_names(), name_if_different) + "], ', ')";
}

Strings rows_unlike_plan(const Plans& plans) {
    Strings findings;
    for (const Plan* plan : plans.tables) {
        const catalog::Instance& instance = plan->instance;
        const auto outcome = [&](const String& name) { return plan->outcome(name); };
        const Sql unlike = sql(R"(
            SELECT ROW({key})::text, true, CASE WHEN {in_source} THEN {columns} END
            FROM {rows} w LEFT JOIN {source} s ON {in_source}
            WHERE w.hdr__is_wanted AND NOT pg_catalog.record_image_eq({present}, ROW({wanted}))
            UNION ALL
            SELECT ROW({key})::text, false, NULL FROM {rows} w JOIN {source} s ON {in_source}
            WHERE NOT w.hdr__is_wanted AND NOT EXISTS (SELECT FROM {rows} o WHERE o.hdr__is_wanted AND {taken_over})
            ORDER BY 1 LIMIT {limit})",
                               {{"key", column_list(instance.key_names(), "w")},
                                {"in_source", pg::same_key(instance.key(), "s", "w")},
                                {"columns", differing_columns(*plan)},
                                {"rows", plan->name()},
                                {"source", plan->source()},
                                {"present", image_of(instance, "s")},
                                {"wanted", join_each(instance.live_names(), outcome)},
                                {"taken_over", pg::same_key(instance.key(), "o", "w")},
                                {"limit", most_named + 1}});
        for (const pg::Row& row : pg::query(unlike, {}, plan->options())) {
            const String name = text("row ({})={} of {}", join(instance.key_names()), row.get<String>(0),
                                     pg::display_name(instance.source));
            findings.push_back(!row.get<bool>(1) ? text("leave {} undeleted", name)
                               : row.is_null(2)  ? text("leave {} missing", name)
                                                : text("leave {} with other values in ({})", name, row.get<String>(2)));
        }
    }
    return findings;
}

// Adds the constraints whose deferred triggers may be waiting on a table. Returns whether there were new ones.
bool add_pending_constraints(Oid table, bool checks_keys, Set<Oid>& constraints) {
    const pg::OpenRelation relation(table, AccessShareLock);
    const std::size_t known = constraints.size();
    if (const TriggerDesc* all = relation->trigdesc; all != nullptr && AfterTriggerPendingOnRel(table)) {
        for (const Trigger& trigger : std::span(all->triggers, all->numtriggers)) {
            if (trigger.tgdeferrable && (checks_keys || !trigger.tgisinternal)) {
                constraints.insert(trigger.tgconstraint);
            }
        }
    }
    return constraints.size() > known;
}

Sql constraint_name(Oid constraint) {
    HeapTuple row = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
    if (row == nullptr) {
        elog(ERROR, "cache lookup failed for constraint %u", constraint);
    }
    const auto* form = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row));
    const QualifiedName name{get_namespace_name(form->connamespace), NameStr(form->conname)};
    ReleaseSysCache(row);
    return name;
}

} // namespace

void require_as_planned(const Plans& plans, const pg::Footprint& footprint, int64 written) {
    if (written != plans.size()) {
        const Strings left = rows_unlike_plan(plans);
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 text("only {} of {} rows could be put back, so none was", written, plans.size()),
                 {.detail = text("The others have just changed, or a trigger or a row security policy kept them{}.",
                                 left.empty() ? String() : text(": it would {}", join(left)))});
    }
    const Writes writes = footprint.writes();
    const char* cause = "a cascade or a trigger would also";
    refuse_if_any(plans, cause, other_changes(plans, footprint, writes),
                  "Change those rows yourself first, or disable the trigger for the call. To have a key's references "
                  "follow it, change the key back with UPDATE.");
    refuse_if_any(plans, "it would", rows_unlike_plan(plans),
                  "If a trigger sets those values, disable it for the call. An identity must be GENERATED BY DEFAULT "
                  "to be set.");
    refuse_if_any(plans, "a trigger would also", other_inserts(plans, writes), "Disable the trigger for the call.");
}

// A trigger that has fired in a subtransaction is pending again once that is rolled back.
void require_same_at_commit(const Plans& plans, const pg::Footprint& footprint, bool checks_keys) {
    Set<Oid> constraints;
    const auto finds_more = [&] {
        bool found = false;
        for (const auto& [table, counts] : footprint.writes()) {
            found |= add_pending_constraints(table, checks_keys, constraints);
        }
        return found;
    };
    if (!finds_more()) {
        return;
    }
    pg::dry_run([&] {
        do {
            pg::execute(Sql("SET CONSTRAINTS ") + join_each(constraints, constraint_name) + " IMMEDIATE");
        } while (finds_more());
        require_as_planned(plans, footprint, plans.size());
    });
}

} // namespace cdc::store::revert
