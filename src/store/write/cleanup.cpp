#include "store/write/cleanup.hpp"

#include "capture/commit_times.hpp"
#include "catalog/sink_marks.hpp"
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "catalog/snapshots.hpp"
#include "pg/role.hpp"
#include "store/read/change_scan.hpp"
#include "generated/generate.hpp"
#include "store/read/page_hints.hpp"
#include "store/read/snapshot_rows.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/version.hpp"
#include "store/schema/prior_key.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/method.hpp"
#include "store/schema/shared_values.hpp"
#include "store/write/prior_writer.hpp"
#include "store/views/gate.hpp"
#include "store/schema/partition_scope.hpp"

namespace cdc::store {
namespace {

constexpr int64 rows_per_step = 50000;

// The instant up to which a retention has run out; no_lsn if it never does.
int64 expired_through(const catalog::Object& table, const char* option) {
    const std::optional<Interval> retention = table.options.interval(option);
    return retention ? std::max(no_lsn, GetCurrentTimestamp() - pg::microseconds_of(*retention)) : no_lsn;
}

struct Reader {
    catalog::Object object;
    Lsn position; // one that has yet to start needs everything

    bool reads_versions() const { return object.is_model() || object.kind == catalog::kind::sink; }
};

// The objects that a table feeds, directly or not. They aren't locked, so one may have just been dropped.
void find_readers(ObjectId id, Map<ObjectId, Reader>& readers, bool is_table = true) {
    check_stack_depth();
    for (const catalog::Dependency& edge : catalog::edges_to(id)) {
        if (!is_table && !edge.is_following) {
            continue;
        }
        const ObjectId reader = edge.reader;
        const Lsn position = catalog::read_cursor(reader).value_or(catalog::Cursor{}).lsn;
        if (const std::optional<catalog::Object> object = catalog::find_object(reader);
            object && !object->serves_jobs() && readers.emplace(reader, Reader{*object, position}).second) {
            find_readers(reader, readers, false);
        }
    }
}

// The commit rows of the enabling transaction lie below the first min_lsn.
Lsn cleaned_through(const catalog::Instance& instance, const catalog::Cursor& cursor) {
    return cursor.min_lsn == instance.start_lsn + 1 ? no_lsn : cursor.min_lsn - 1;
}

// Whole transactions go, oldest first, so what is left of the feed has no holes.
CleanupStep remove_changes(const catalog::Instance& instance, catalog::Cursor& cursor, Lsn limit) {
    const catalog::Writer commit_log("commits");
    const pg::LatestSnapshot snapshot;
    const pg::OpenRelation changes(instance.change_table, RowExclusiveLock);
    const Lsn start = cleaned_through(instance, cursor);
    capture::Range range{start, start};
    CleanupStep step;
    int64 rows = 0;
    for (capture::CommitScan commits(instance.id, {start, limit}, snapshot); !step.has_more && commits.next();) {
        const capture::CommitRow commit = commits.row();
        range.through = commit.lsn();
        if (commit.changes() > 0) {
            cursor.min_lsn = std::max(cursor.min_lsn, commit.lsn() + 1);
        }
        if (method_of(instance).can_compare()) {
            cursor.remote_lsn = commit.time(); // nothing is pulled into such a table: see capture::expired_time
        }
        rows += commit.changes() + 1;
        step.has_more = rows >= rows_per_step;
        commit_log.remove(commit.position());
    }
    scan_changes(instance, capture::ChangeLayout(instance, changes), {.snapshot = snapshot, .range = range},
                 [&](TupleTableSlot* row, const Commit&) {
                     simple_table_tuple_delete(changes, &row->tts_tid, snapshot);
                     ++step.removed;
                 });
    return step;
}

std::optional<Lsn> unwanted_snapshot(ObjectId table) {
    const bool has_any =
        capture::first_commit(table, {catalog::before_snapshots, no_lsn}, pg::LatestSnapshot()).has_value();
    return has_any ? catalog::abandoned_snapshot(table) : std::nullopt;
}

CleanupStep remove_snapshot(const catalog::Instance& instance, Lsn commit_key) {
    const pg::LatestSnapshot snapshot;
    const pg::OpenRelation changes(instance.change_table, RowExclusiveLock);
    CleanupStep step{0, true};
    scan_changes(instance, capture::ChangeLayout(instance, changes),
                 {.snapshot = snapshot, .range = {commit_key - 1, commit_key}},
                 [&](TupleTableSlot* row, const Commit&) {
                     simple_table_tuple_delete(changes, &row->tts_tid, snapshot);
                     ++step.removed;
                 });
    catalog::execute("DELETE FROM cdc.commits WHERE object_id = $1 AND lsn = $2", {instance.id, commit_key});
    return step;
}

// Only a table whose history expires pays for this index.
void index_version_ends(const catalog::Instance& instance) {
    const auto has_index = [&] {
        const pg::OpenRelation prior(instance.prior_table, AccessShareLock);
        return pg::find_index(prior, std::array{pg::require_column(prior, column_name(Header::to), TIMESTAMPTZOID)}) !=
               InvalidOid;
    };
    if (!has_index()) {
        generated::run_as_extension(
            sql("CREATE INDEX ON {prior} (hdr__to_timestamp)", {{"prior", pg::name_of(instance.prior_table)}}));
    }
}

CleanupStep remove_versions(const catalog::Instance& instance, catalog::Cursor& cursor, TimestampTz limit) {
    index_version_ends(instance);
    const pg::RunAs owner(instance.owner());
    // A deleted key goes with the last version that it had.
    const Sql statement = sql(R"(
        WITH removed AS (
            DELETE FROM {prior} WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM {prior} WHERE hdr__to_timestamp <= $1 ORDER BY hdr__to_timestamp LIMIT {rows}))
            RETURNING {key}, hdr__to_timestamp),
        deleted AS (
            DELETE FROM {current} c USING removed r
            WHERE {same_key} AND c.hdr__from_timestamp = r.hdr__to_timestamp AND c.hdr__operation IN ('D', 'd')
            RETURNING 1)
        SELECT count(*), max(hdr__to_timestamp), (SELECT count(*) FROM deleted) FROM removed)",
                              {{"prior", pg::name_of(instance.prior_table)},
                               {"rows", rows_per_step},
                               {"key", column_list(instance.key_names())},
                               {"current", pg::name_of(instance.current_table)},
                               {"same_key", pg::same_key(instance.key(), "c", "r")}});
    pg::prefer_indexes(owner.settings());
    const pg::Row removed = pg::query(statement, {pg::Timestamp{limit}}).front();
    cursor.history_from = std::max(cursor.history_from, removed.optional<int64>(1).value_or(DT_NOBEGIN));
    return {removed.get<int64>(0) + removed.get<int64>(2), removed.get<int64>(0) == rows_per_step};
}

// Version 0.1.0 left a deleted key behind when its last version expired.
int64 remove_lone_deletes(const catalog::Instance& instance, TimestampTz history_from) {
    const pg::RunAs owner(instance.owner());
    return static_cast<int64>(pg::execute(sql(R"(
        DELETE FROM {current} c WHERE hdr__operation IN ('D', 'd') AND hdr__from_timestamp <= $1
           AND NOT EXISTS (SELECT FROM {prior} p WHERE {same_key}))",
                                              {{"current", pg::name_of(instance.current_table)},
                                               {"prior", pg::name_of(instance.prior_table)},
                                               {"same_key", pg::same_key(instance.key(), "c", "p")}}),
                                          {pg::Timestamp{history_from}}));
}

// A reader needs the versions that end at or after the first commit that it has yet to read.
TimestampTz last_end_read_by_all(ObjectId table, Lsn slowest_reader) {
    const pg::LatestSnapshot snapshot;
    capture::CommitScan commits(table, {.after = slowest_reader}, snapshot);
    return slowest_reader == no_lsn ? DT_NOBEGIN : commits.next() ? commits.row().time() - 1 : DT_NOEND;
}

// A model is due from an import until it has read that past.
bool has_unread_import(ObjectId table, const Map<ObjectId, Reader>& readers) {
    const auto is_due = [](const auto& entry) { return entry.second.object.is_model() && entry.second.object.due; };
    const std::optional<ImportedPast> past = std::ranges::any_of(readers, is_due) ? imported_past(table) : std::nullopt;
    return past && past->began < past->first_load;
}

// A fact may yet come, or change, with any event time. So one that looks a table up AS OF that needs all its versions.
// So does a sink that has yet to copy them.
bool needs_every_version(const catalog::Object& reader, const catalog::Object& table) {
    if (reader.kind == catalog::kind::sink) {
        return catalog::awaits_copy(reader.id, table.id, pg::LatestSnapshot());
    }
    return reader.kind == "fact" && !catalog::query(R"(
        SELECT FROM cdc.objects WHERE object_id = $1 AND options -> 'inputs' -> 0 -> 'tables' @>
            jsonb_build_array(jsonb_build_object('source', $2::text, 'is_as_of', true)))",
                                                    {reader.id, table.name})
                                         .empty();
}

bool keeps_expired_versions(const Reader& reader, const catalog::Object& table) {
    return table.options.has("history_retention") &&
           (needs_every_version(reader.object, table) ||
            (reader.object.kind == catalog::kind::sink &&
             last_end_read_by_all(table.id, reader.position) < expired_through(table, "history_retention")));
}

} // namespace

bool may_need_cleanup(const catalog::Object& table) {
    const pg::LatestSnapshot snapshot;
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table.id, snapshot);
    return cursor && (table.options.has("history_retention") || unwanted_snapshot(table.id) ||
                      lacks_prior_key(catalog::find_relation(table.id, catalog::role::prior)) ||
                      cursor->file_stamp != file_stamp(catalog::find_relation(table.id, catalog::role::changes)) ||
                      capture::first_commit(
                          table.id, {.through = std::min(cursor->lsn, expired_through(table, "retention"))}, snapshot));
}

CleanupStep clean_up(const catalog::Object& table) {
    const std::optional<catalog::Cursor> before = catalog::read_cursor(table.id);
    if (!before) {
        return {};
    }
    const catalog::Instance instance = catalog::get_instance(table.id);
    if (lacks_prior_key(instance.prior_table) && advance_prior_key(instance)) {
        index_ends(instance, 0);
        if (method_of(instance).sees_writes()) {
            index_key_parts(instance, partitioning_parts(instance));
        }
        return {remove_lone_deletes(instance, before->history_from), true};
    }
    if (const std::optional<Lsn> commit_key = unwanted_snapshot(table.id)) {
        return remove_snapshot(instance, *commit_key);
    }
    const Lsn horizon = capture::read_horizon(pg::LatestSnapshot());
    catalog::Cursor cursor = *before;
    cursor.file_stamp = file_stamp(instance.change_table);
    if (cursor.file_stamp != before->file_stamp) {
        renew_page_hints(instance, horizon);
    }
    Map<ObjectId, Reader> readers;
    find_readers(table.id, readers);
    Lsn read_by_all = std::min(cursor.lsn, horizon);
    Lsn read_as_versions = cursor.lsn;
    for (const auto& [id, reader] : readers) {
        read_by_all = std::min(read_by_all, reader.position);
        read_as_versions = reader.reads_versions() ? std::min(read_as_versions, reader.position) : read_as_versions;
    }
    CleanupStep step = remove_changes(instance, cursor, std::min(read_by_all, expired_through(table, "retention")));
    TimestampTz versions_gone = DT_NOBEGIN;
    const auto holds_versions = [&](const auto& entry) { return needs_every_version(entry.second.object, table); };
    if (instance.keeps_history() && table.options.has("history_retention") && !has_unread_import(table.id, readers) &&
        std::ranges::none_of(readers, holds_versions)) {
        const TimestampTz limit =
            std::min(expired_through(table, "history_retention"), last_end_read_by_all(table.id, read_as_versions));
        const CleanupStep versions = remove_versions(instance, cursor, limit);
        step = {step.removed + versions.removed, step.has_more || versions.has_more};
        versions_gone = versions.has_more ? cursor.history_from - 1 : limit;
    }
    // Only the changes that triggers write rely on runs.
    step.has_more |= remove_runs(instance, method_of(instance).sees_writes() ? capture::expired_time(cursor) : DT_NOEND,
                                 versions_gone);
    if (step.removed > 0 && method_of(instance).can_compare()) {
        expire_erasures(instance, std::min(capture::expired_time(cursor) + 1,
                                           instance.keeps_history() ? cursor.history_from + 1 : DT_NOEND));
    }
    if (cursor != *before) {
        catalog::write_cursor(table.id, cursor);
    }
    return step;
}

bool has_expired_changes(const catalog::Object& table, Lsn after, int64 grace) {
    const Lsn applied = catalog::read_cursor(table.id).value_or(catalog::Cursor{}).lsn;
    const Lsn expired = std::min(applied, expired_through(table, "retention") - grace);
    return after < expired && capture::first_commit(table.id, {after, expired}, pg::LatestSnapshot());
}

// A snapshot's commit key is the negated time at which it was taken.
bool has_expired_snapshot(const catalog::Object& table, ObjectId consumer, int64 grace) {
    const pg::LatestSnapshot snapshot;
    return std::ranges::any_of(catalog::snapshots_of(consumer, snapshot), [&](const catalog::TableSnapshot& each) {
        return each.source == table.id && -each.commit_key <= expired_through(table, "retention") - grace &&
               has_rows(each, snapshot);
    });
}

Strings holding_back_cleanup(const catalog::Object& table) {
    Map<ObjectId, Reader> readers;
    find_readers(table.id, readers);
    Strings names;
    for (const auto& [id, reader] : readers) {
        if (has_expired_changes(table, reader.position) || keeps_expired_versions(reader, table) ||
            has_expired_snapshot(table, id)) {
            names.push_back(reader.object.display());
        }
    }
    return names;
}

void clean_up_catalog() {
    lift_unneeded_gates();
    catalog::execute(R"(
        DELETE FROM cdc.errors WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM cdc.errors WHERE logged_at < now() - interval '30 days' FOR UPDATE SKIP LOCKED)))");
    catalog::execute(R"(
        DELETE FROM cdc.horizons WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM cdc.horizons WHERE lsn < (SELECT max(lsn) FROM cdc.horizons) FOR UPDATE SKIP LOCKED)))");
    // An object whose owner is gone must not pass to whichever role gets that number after a restore.
    catalog::execute(R"(
        UPDATE cdc.objects SET owner = NULL WHERE object_id IN (
            SELECT object_id FROM cdc.objects
            WHERE owner IS NOT NULL AND NOT EXISTS (SELECT FROM pg_roles WHERE oid = owner) FOR UPDATE SKIP LOCKED))");
    catalog::execute(R"(
        UPDATE cdc.follows SET follower = NULL WHERE schema_name IN (
            SELECT schema_name FROM cdc.follows
            WHERE follower IS NOT NULL AND NOT EXISTS (SELECT FROM pg_roles WHERE oid = follower) FOR UPDATE SKIP LOCKED))");
}

} // namespace cdc::store
