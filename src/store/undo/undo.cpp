// cdc_undo: the states that rows had before a transaction.
#include "store/undo/revert.hpp"

#include "capture/commit_times.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/misfits.hpp"
#include "store/undo/revert_steps.hpp"
#include "store/views/objects.hpp"

namespace cdc::store {
namespace revert {
namespace {

using catalog::Instance;

// A trigger records true values from the beginning of a gap on, but a comparison takes its old values from the store.
Strings unknown_in_transaction(const Instance& instance, Lsn lsn) {
    return columns_with_gap(instance, [&](const Gap& gap) {
        if (lsn > gap.ended) {
            return false;
        }
        const capture::Range range{lsn - 1, lsn};
        if (capture::CommitScan commit(instance.id, range, GetActiveSnapshot());
            !commit.next() || commit.row().tx() < gap.began) {
            return true;
        }
        const capture::ChangeLayout layout(instance, pg::OpenRelation(instance.change_table, AccessShareLock));
        bool has_compared = false;
        scan_changes(instance, layout, {.snapshot = GetActiveSnapshot(), .range = range},
                     [&](TupleTableSlot* change, const Commit&) {
                         const char operation = pg::Row(change).get<char>(layout.operation);
                         has_compared |= operation != capture::operation::fired(operation);
                     });
        return has_compared;
    });
}

QualifiedName feed_of(const Instance& instance) {
    const Oid feed = catalog::find_relation(instance.id, role::feed_view);
    if (feed == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("the change feed of {} has been dropped", pg::display_name(instance.source)),
                 {.hint = instance.keeps_history() ? "cdc_restore can put its rows back." : ""});
    }
    return pg::name_of(feed);
}

// A key goes back to what its first change replaced, from what its last change left. A value that is unknown in the
// latter is taken to be the source's.
Sql states_to_undo(const Instance& instance, const Strings& unknown, Lsn lsn) {
    const auto checked = [&](const String& name) {
        return sql(
            contains(unknown, name)
                ? R"(CASE WHEN c."__$operation" IN (2, 4) THEN coalesce({value}, s.{name}) ELSE {value} END AS {name})"
                : "{value} AS {name}",
            {{"value", checked_value(instance, *instance.find_column(name), "c")}, {"name", Identifier{name}}});
    };
    return sql(R"(
        SELECT DISTINCT ON ({key}) last_value(c."__$operation") OVER key <> 1 AS hdr__is_there,
               c."__$operation" <> 2 AS hdr__is_wanted, true AS hdr__there_matches, true AS hdr__wanted_matches,
               last_value({row}) OVER key AS hdr__expected, {columns}
        FROM (SELECT c."__$seqval", c."__$operation", {checked} FROM {feed} c {source} WHERE c."__$start_lsn" = {lsn}) c
        WINDOW key AS (PARTITION BY {key} ORDER BY c."__$seqval", c."__$operation" ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
        ORDER BY {key}, c."__$seqval", c."__$operation")",
               {{"key", column_list(instance.key_names(), "c")},
                {"columns", column_list(instance.live_names(), "c")},
                {"checked", join_each(instance.live_names(), checked)},
                {"row", image_of(instance, "c")},
                {"source", unknown.empty() ? Sql()
                                           : Sql("LEFT JOIN ") + pg::name_of(instance.source) + " s ON " +
                                                 pg::same_key(instance.key(), "s", "c")},
                {"feed", feed_of(instance)},
                {"lsn", lsn}});
}

// The updates that have filled a column's gap since a transaction are at or below this LSN.
Lsn gaps_filled_by(const Instance& instance, Lsn lsn) {
    for (const Gap& gap : gaps_of(instance.id)) {
        lsn = gap.ordinal == Gap::whole_table ? lsn : std::max(lsn, gap.ended);
    }
    return lsn;
}

// By the feed, and by the source itself, which shows what is uncommitted or was never captured. The source alone tells
// whether an update did more than fill a gap.
void require_unchanged(const Plans& plans, const Instance& instance, const pg::RowStore& states, Lsn lsn) {
    const Sql changed = sql(R"(
        SELECT ROW({key})::text FROM states w LEFT JOIN {source} s ON {in_source}
        LEFT JOIN (SELECT DISTINCT true AS hdr__found, {feed_key} FROM {feed} c
                   WHERE c."__$start_lsn" > {lsn} AND (c."__$operation" < 3 OR c."__$start_lsn" > {filled})) c ON {in_feed}
        WHERE c.hdr__found
           OR CASE WHEN w.hdr__is_there THEN NOT pg_catalog.record_image_eq({row}, w.hdr__expected) ELSE {in_source} END
        ORDER BY {key} LIMIT 1)",
                            {{"key", column_list(instance.key_names(), "w")},
                             {"source", pg::name_of(instance.source)},
                             {"in_source", pg::same_key(instance.key(), "s", "w")},
                             {"feed_key", column_list(instance.key_names(), "c")},
                             {"feed", feed_of(instance)},
                             {"lsn", lsn},
                             {"filled", gaps_filled_by(instance, lsn)},
                             {"in_feed", pg::same_key(instance.key(), "c", "w")},
                             {"row", image_of(instance, "s")}});
    for (const pg::Row& row : pg::query(changed, {}, states.as_table("states"))) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot {}: row ({})={} of {} has changed since", plans.task, join(instance.key_names()),
                      row.get<String>(0), pg::display_name(instance.source)),
                 {.hint = instance.keeps_history()
                              ? text("To put rows back all the same, call cdc_restore with a filter, as of "
                                     "cdc_map_lsn_to_time({}) - interval '1 microsecond'.",
                                     lsn)
                              : text("The transaction's old values are in {}.", pg::display_name(feed_of(instance)))});
    }
}

Vector<ObjectId> tables_changed_by(Lsn lsn) {
    Vector<ObjectId> tables;
    std::size_t expected = 0;
    for (capture::CommitScan commits(std::nullopt, {std::max(lsn, no_lsn) - 1, lsn}, GetActiveSnapshot());
         commits.next();) {
        if (commits.row().changes() > 0 && commits.row().tables() > 0 &&
            lsn > catalog::get_instance(commits.row().instance()).start_lsn) {
            tables.push_back(commits.row().instance());
            expected = std::max<std::size_t>(expected, commits.row().tables());
        }
    }
    if (tables.empty() || tables.size() < expected) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text(tables.empty() ? "no retained transaction has LSN {}"
                                     : "only some of the changes of transaction {} are retained",
                      lsn),
                 {.hint = "hdr__lsn in a table's changes view gives the transactions that can be undone; cdc_restore "
                          "reaches further back."});
    }
    return tables;
}

} // namespace
} // namespace revert

int64 undo_transaction(Lsn lsn, bool dry_run) {
    const revert::StatementSnapshot snapshot;
    revert::Plans plans(text("undo transaction {}", lsn));
    for (const ObjectId id : revert::tables_changed_by(lsn)) {
        const catalog::Instance instance = revert::writable_instance(catalog::get_object(id));
        revert::KeyEvents events(instance, capture::Range{lsn - 1, lsn});
        const Strings unknown = revert::unknown_in_transaction(instance, lsn);
        const TimestampTz time = capture::last_commit_time(id, lsn, GetActiveSnapshot());
        revert::add_plan(plans, instance, time - 1, unknown, events, revert::states_to_undo(instance, unknown, lsn),
                         [&](const pg::RowStore& states) { revert::require_unchanged(plans, instance, states, lsn); });
    }
    return revert::carry_out(plans, dry_run, "cdc_undo");
}

} // namespace cdc::store
