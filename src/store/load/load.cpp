#include "store/load/load.hpp"

#include "capture/clock.hpp"
#include "capture/transaction.hpp"
#include "catalog/cursor.hpp"
#include "pg/role.hpp"
#include "store/read/change_scan.hpp"
#include "catalog/progress.hpp"
#include "store/schema/long_values.hpp"
#include "store/schema/source.hpp"
#include "store/schema/version.hpp"
#include "pg/row_store.hpp"
#include "generated/generate.hpp"
#include "store/views/view_queries.hpp"
#include "store/schema/method.hpp"
#include "store/load/first_versions.hpp"
#include "store/load/load_piece.hpp"
#include "store/views/gate.hpp"

extern "C" {
#include "catalog/heap.h"
}

namespace cdc::store {
namespace {

using Inserts = pg::TableWriter::Inserts;

// The provisional LSN that this transaction has drawn for its first loads; no_lsn if it has drawn several.
struct {
    TransactionId transaction = InvalidTransactionId;
    Lsn sole = no_lsn;
} stamps;

// The source as it was before its logged changes. A key that has changed since had the values that its first change
// replaced, if that wasn't an insert.
Sql rewound_source_query(const catalog::Instance& instance) {
    return sql(R"(
        WITH first_change AS MATERIALIZED (
            SELECT DISTINCT ON ({key}) hdr__feed_operation, {columns} FROM {log}
            ORDER BY {key}, hdr__lsn NULLS LAST, hdr__seqval, hdr__feed_operation)
        SELECT * FROM ({source}) s WHERE NOT EXISTS (SELECT FROM first_change c WHERE {same_key})
        UNION ALL
        SELECT {columns} FROM first_change WHERE hdr__feed_operation IN ({deleted}, {before_update}))",
               {{"key", column_list(instance.key_names())},
                {"columns", column_list(instance.all_names())},
                {"log", pg::name_of(instance.log_table)},
                {"deleted", feed_operation::deleted},
                {"before_update", feed_operation::before_update},
                {"source", source_query(instance)},
                {"same_key", pg::same_key(instance.key(), "c", "s")}});
}

int64 store_rows(const catalog::Instance& instance, const Sql& query, pg::QueryOptions options, Lsn lsn,
                 TimestampTz time, Inserts inserts) {
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    catalog::Progress progress(instance.id, pg::estimated_rows(instance.source));
    {
        FirstVersions versions(instance, lsn, time, inserts);
        options.see = pg::See::active;
        pg::for_each_row(query, {}, options, [&](const pg::Row& row) {
            progress.step();
            versions.add(versions.image_of(row));
        });
        versions.finish();
    }
    index_first_versions(instance);
    finish_load(instance, lsn, time);
    return progress.rows();
}

// A load that has begun in pieces ends in pieces. Any other is quicker in one pass that builds the index last.
std::optional<int64> load_at_pace(const catalog::Instance& instance, Pace pace) {
    if (!Sweep::exists(instance.id, Sweep::load) && (pace == Pace::at_once || !works_in_pieces(instance))) {
        return method_of(instance).load(instance, instance.start_lsn, Inserts::lasting);
    }
    std::optional<int64> rows = load_piece(instance);
    while (!rows && pace == Pace::at_once) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        rows = load_piece(instance);
    }
    return rows;
}

void record_start(ObjectId id, Lsn lsn, int64 /*argument*/) {
    if (catalog::find_instance(id)) {
        catalog::set_start_lsn(id, lsn);
    }
}

// Truncating a new table in place would keep what SP-GiST and hash indexes have cached about their old pages.
void forget_index_caches(Oid table) {
    const pg::OpenRelation relation(table, AccessExclusiveLock);
    const List* indexes = RelationGetIndexList(relation);
    for (int i = 0; i < list_length(indexes); ++i) {
        const pg::OpenRelation index(list_nth_oid(indexes, i), AccessExclusiveLock);
        if (void* cache = std::exchange(static_cast<Relation>(index)->rd_amcache, nullptr)) {
            pfree(cache);
        }
    }
}

// The rows of a view or a foreign table are taken from the store: a committing transaction must not run their queries.
void load_again(const catalog::Instance& instance, Lsn lsn, bool was_decoded) {
    const bool has_table = instance.source != InvalidOid && stored_bytes(instance.source);
    pg::RowStore rows(instance.all_columns());
    if (!has_table) {
        const pg::RunAs owner(instance.owner());
        rows.add_all(sql("SELECT {values} FROM ({live}) live",
                         {{"values", join_each(instance.columns, stored_value)}, {"live", live_query(instance)}}),
                     {});
    }
    forget_index_caches(instance.current_table);
    if (was_decoded && XLogLogicalInfoActive()) {
        generated::run_as_owner(instance.current_table, Sql("TRUNCATE ") + pg::name_of(instance.current_table));
    } else {
        heap_truncate_one_rel(pg::OpenRelation(instance.current_table, AccessExclusiveLock));
    }
    if (has_table) {
        method_of(instance).load(instance, lsn, Inserts::lasting);
    } else {
        const pg::LatestSnapshot snapshot;
        store_rows(instance, "SELECT * FROM loaded", rows.as_table("loaded"), lsn, lsn, Inserts::lasting);
    }
}

// The rows were stamped with a draw from the clock, since the transaction had no LSN yet. That stands if the
// transaction did nothing else; otherwise the state at its commit is loaded in their place.
void confirm_load(ObjectId id, Lsn lsn, int64 stamp) {
    const std::optional<catalog::Instance> instance = catalog::find_instance(id);
    if (!instance) {
        return;
    }
    if (!method_of(*instance).can_compare() ||
        (stamp == stamps.sole && stamp != no_lsn && !capture::has_own_changes())) {
        catalog::set_start_lsn(id, catalog::read_cursor(id).value_or(catalog::Cursor{.lsn = lsn}).lsn);
        return;
    }
    catalog::set_start_lsn(id, lsn);
    load_again(catalog::get_instance(id), lsn, stamp != no_lsn);
}

} // namespace

// The partitions are locked before the snapshot is taken: TRUNCATE and rewrites hide rows from older snapshots.
int64 load_source(const catalog::Instance& instance, Lsn lsn, Inserts inserts) {
    pg::lock_leaves(instance.source, AccessShareLock);
    const pg::LatestSnapshot snapshot;
    const bool has_changed =
        has_commits(instance.id, {.snapshot = snapshot, .range = {.after = lsn}, .with_own_changes = true});
    return store_rows(instance, has_changed ? rewound_source_query(instance) : source_query(instance),
                      {.as_table_owner = true}, lsn, lsn, inserts);
}

int64 store_first_rows(const catalog::Instance& instance, const Sql& query, Lsn lsn, TimestampTz time) {
    return store_rows(instance, query, {.as_table_owner = true}, lsn, time, Inserts::lasting);
}

Lsn draw_load_stamp() {
    const Lsn stamp = capture::clock::draw();
    const bool is_first = std::exchange(stamps.transaction, GetTopTransactionId()) != GetTopTransactionId();
    stamps.sole = is_first ? stamp : no_lsn;
    return stamp;
}

void load_now(const catalog::Instance& instance, Lsn stamp) {
    method_of(instance).load(instance, stamp, IsTransactionBlock() ? Inserts::provisional : Inserts::lasting);
    capture::at_commit(instance.id, confirm_load, IsTransactionBlock() ? no_lsn : stamp);
}

void defer_load(const catalog::Instance& instance) {
    capture::at_commit(instance.id, record_start);
}

std::optional<int64> load_later(const catalog::Instance& instance, Pace pace) {
    std::optional<int64> rows;
    write_despite_long_values(instance, [&] { rows = load_at_pace(instance, pace); });
    if (rows) {
        note_end_of_load(instance.id);
    }
    return rows;
}

std::optional<int64> stored_bytes(Oid source) {
    int64 bytes = 0;
    for (const Oid leaf : pg::leaves_of(source, AccessShareLock)) {
        if (!RELKIND_HAS_STORAGE(get_rel_relkind(leaf))) {
            return std::nullopt;
        }
        bytes += DatumGetInt64(DirectFunctionCall1(pg_table_size, ObjectIdGetDatum(leaf)));
    }
    return bytes;
}

} // namespace cdc::store
