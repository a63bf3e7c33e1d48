#include "store/import/import.hpp"

#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "store/import/kept_history.hpp"
#include "store/import/past_writer.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/long_values.hpp"
#include "store/schema/marks.hpp"
#include "store/views/objects.hpp"
#include "store/views/row_security.hpp"

namespace cdc::store {
namespace {

[[noreturn]] void refuse_import(const catalog::Object& table, const char* reason, const pg::Advice& advice) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("cannot import into {}: {}", table.display(), reason),
             advice);
}

// A first load may be made again as its transaction commits.
void require_importable(const catalog::Object& table, const catalog::Instance& instance) {
    if (!instance.keeps_history()) {
        refuse_import(table, "it keeps no history",
                      {.hint = "Call cdc_disable_table, and enable the table again under another capture_instance and "
                               "view_name, with history => true."});
    }
    if (instance.start_lsn == no_lsn) {
        refuse_import(table, "it was enabled in this transaction", {.hint = "Commit first."});
    }
}

void require_whole_history(const catalog::Object& table, const catalog::Cursor& cursor) {
    if (cursor.history_from > history_began(table.id)) {
        refuse_import(table, "its oldest versions have expired",
                      {.detail = "The time between the import and the retained history would be missing."});
    }
    if (forgotten_through(table.id) != no_lsn) {
        refuse_import(table, "it has forgotten a partition",
                      {.detail = "The rows of that partition would seem to have been deleted at the first load."});
    }
}

// Locked before the snapshot is taken: TRUNCATE and rewrites hide rows from older snapshots.
void lock_kept_history(Oid relation) {
    pg::lock_leaves(relation, AccessShareLock);
    constexpr std::array readable{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW, RELKIND_MATVIEW,
                                  RELKIND_FOREIGN_TABLE};
    if (!contains(readable, get_rel_relkind(relation))) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, "source must be a table or a view");
    }
}

// The plans of time travel, and the protected views, list the columns whose NULL may stand for a value.
void note_missing_columns(const catalog::Object& table, const catalog::Instance& instance, const KeptHistory& kept,
                          Gap gap) {
    bool has_new_gaps = false;
    for (const int ordinal : kept.missing_columns) {
        gap.ordinal = ordinal;
        has_new_gaps |= add_past_gap(table.id, gap);
    }
    if (!has_new_gaps) {
        return;
    }
    for (const Oid relation : {instance.source, instance.current_table}) {
        if (relation != InvalidOid) {
            CacheInvalidateRelcacheByRelid(relation);
        }
    }
    if (has_protection(instance)) {
        refresh_history_views(table, instance);
    }
}

void warn_of_retention(const catalog::Object& table, const KeptHistory& kept) {
    if (const std::optional<Interval> retention = table.options.interval("history_retention");
        retention && kept.first_end <= GetCurrentTimestamp() - pg::microseconds_of(*retention)) {
        pg::report(WARNING, ERRCODE_WARNING,
                   text("imported versions of {} are past its history_retention", table.display()),
                   {.hint = "Cleanup removes them once its models have read them. To keep them, raise the retention."});
    }
}

PastWritten write_as_owner(const PastTarget& target, PastRows& rows) {
    const pg::RunAs owner(target.instance.owner());
    owner.settings().pin_formats();
    return write_past(target, rows);
}

int64 import_versions(const catalog::Object& table, const catalog::Instance& instance, Oid relation,
                      const Period& period) {
    catalog::Cursor cursor = catalog::require_cursor(table.id, pg::LatestSnapshot());
    const std::optional<ImportedPast> earlier = imported_past(table.id);
    const TimestampTz first_load = earlier ? earlier->first_load : cursor.history_from;

    const pg::LatestSnapshot snapshot;
    PastRows rows(instance);
    const KeptHistory kept = read_kept_history(instance, relation, period, first_load, rows);
    if (earlier && rows.size() > 0 && contains(earlier->fingerprints, kept.fingerprint)) {
        return 0;
    }
    require_whole_history(table, cursor);
    const PastWritten written =
        write_as_owner({instance, instance.start_lsn, first_load, pg::display_name(relation)}, rows);
    if (written.versions == 0) {
        pg::report(
            NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
            text("{} has no version from before the first load of {}", pg::display_name(relation), table.display()));
        return 0;
    }
    cursor.history_from = std::min(cursor.history_from, written.began);
    catalog::write_cursor(table.id, cursor);
    note_import(table.id, written.began, first_load, kept.fingerprint);
    note_missing_columns(table, instance, kept, {0, written.began, first_load});
    warn_of_retention(table, kept);
    return written.versions;
}

} // namespace

int64 import_history(const catalog::Object& table, Oid relation, const PeriodNames& names) {
    const catalog::Instance instance = catalog::get_instance(table.id);
    require_importable(table, instance);
    lock_kept_history(relation);
    const Period period(relation, names);
    if (instance.source != InvalidOid) {
        pg::lock_leaves(instance.source, AccessShareLock);
    }
    catalog::hold_tables(table.id);
    int64 versions = 0;
    write_despite_long_values(instance, [&] { versions = import_versions(table, instance, relation, period); });
    return versions;
}

} // namespace cdc::store
