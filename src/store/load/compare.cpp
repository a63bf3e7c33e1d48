#include "store/load/compare.hpp"

#include "capture/clock.hpp"
#include "capture/horizon.hpp"
#include "capture/transaction.hpp"
#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/load/trigger_gap.hpp"
#include "store/read/change_reader.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/key.hpp"
#include "store/schema/misfits.hpp"
#include "catalog/progress.hpp"
#include "store/schema/source.hpp"
#include "store/views/view_queries.hpp"
#include "catalog/object.hpp"
#include "pg/row_store.hpp"
#include "pg/storage.hpp"
#include "store/schema/method.hpp"
#include "catalog/relations.hpp"

extern "C" {
#include "utils/tuplestore.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

// The keys of the partitions that are still to be forgotten, whose rows are not deleted.
Sql is_to_forget(const Instance& instance) {
    Sql condition = "false";
    for (const Mark& mark : marks_to_forget(instance.id)) {
        condition += " OR " + lock_scope(instance, mark.scope).condition;
    }
    return condition;
}

// Each side is one row value: that compares by stored image, and keeps a wide table within the limit on columns.
// The planner expects nearly every row to pass IS NOT NULL, but only a third to pass a bare function.
Sql mismatch_query(const Instance& instance, const Sql& source, const Sql& keys) {
    const Sql key = column_list(instance.key_names());
    return sql(
        R"(
        SELECT l.hdr__row, s.hdr__row, s.hdr__copies > 1
        FROM (SELECT {key}, ROW({columns}) AS hdr__row, {copies} AS hdr__copies FROM ({source}) source WHERE {counted}) s
        FULL JOIN (SELECT {key}, ROW({columns}) AS hdr__row, {is_to_forget} AS hdr__is_to_forget
                   FROM ({live}) live WHERE {counted}) l ON {same_key}
        WHERE (s.hdr__copies > 1 OR record_image_eq(s.hdr__row, l.hdr__row) IS NOT TRUE)
          AND (s.hdr__copies IS NULL AND l.hdr__is_to_forget) IS NOT TRUE)",
        {{"key", key},
         {"columns", column_list(instance.live_names())},
         {"copies", has_unique_key(instance) ? Sql("1") : sql("count(*) OVER (PARTITION BY {key})", {{"key", key}})},
         {"counted", "cdc.count_row() IS NOT NULL"},
         {"source", rows_where(instance, source, keys)},
         {"is_to_forget", is_to_forget(instance)},
         {"live", rows_where(instance, live_query(instance), keys)},
         {"same_key", pg::same_key(instance.key(), "s", "l")}});
}

// A view or a foreign table has no size to go by, so the source is taken to have as many rows as the store. `keys` is
// a condition on the key, or nothing for all keys; a sweep over some keys shows its own progress.
void scan_mismatches(const Instance& instance, const std::optional<Sql>& keys, pg::RowVisitor visit) {
    pg::QueryOptions options{.see = pg::See::active, .as_table_owner = true};
    if (keys) {
        pg::for_each_row(mismatch_query(instance, source_query(instance), *keys), {}, options, visit);
        return;
    }
    catalog::Progress progress(instance.id, 2 * pg::estimated_rows(instance.current_table));
    // Citus can't pass row values between the parts of a query, so a source that may reach its tables is read first.
    std::optional<pg::RowStore> copy;
    if (!method_of(instance).sees_writes() && pg::has_citus()) {
        copy.emplace(instance.all_columns()).add_all(source_query(instance), options);
        options.rows = copy->as_table("copy").rows;
    }
    const Sql query = mismatch_query(instance, copy ? Sql("SELECT * FROM copy") : source_query(instance), "true");
    progress.count_rows_in([&] { pg::for_each_row(query, {}, options, visit); });
}

capture::Image unpack(const Instance& instance, const pg::Row& row, int column) {
    if (row.is_null(column)) {
        return {};
    }
    HeapTupleData tuple{};
    tuple.t_data = DatumGetHeapTupleHeader(row.datum(column));
    tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
    TupleDesc shape =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(tuple.t_data), HeapTupleHeaderGetTypMod(tuple.t_data));
    const capture::Image fields = capture::Image::allocate(shape->natts);
    heap_deform_tuple(&tuple, shape, fields.values, fields.nulls);
    ReleaseTupleDesc(shape);
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    int field = 0;
    for (const catalog::StoredColumn& stored : instance.columns) {
        if (!stored.dropped) {
            image.values[stored.ordinal - 1] = fields.values[field];
            image.nulls[stored.ordinal - 1] = fields.nulls[field++];
        }
    }
    return image;
}

Mismatch mismatch_of(const Instance& instance, const pg::Row& row) {
    return {unpack(instance, row, 0), unpack(instance, row, 1), row.get<bool>(2)};
}

void check_key_of(const Instance& instance, const Mismatch& mismatch) {
    if (!mismatch.actual) {
        return;
    }
    require_whole_key(instance, mismatch.actual);
    if (mismatch.is_duplicate) {
        pg::fail(ERRCODE_UNIQUE_VIOLATION,
                 text("{} has the duplicate key {}", pg::display_name(instance.source),
                      describe_key(instance, mismatch.actual)),
                 {.hint = bad_key_hint});
    }
}

// The mismatches of one snapshot, kept until it is known which of them to record.
class Mismatches {
public:
    Mismatches(const Instance& instance, const std::optional<Sql>& keys, double max_deleted)
        : instance_(instance),
          rows_(Vector<pg::Column>{{"stored", {RECORDOID}}, {"actual", {RECORDOID}}, {"is_duplicate", {BOOLOID}}}) {
        int64 deleted = 0;
        scan_mismatches(instance, keys, [&](const pg::Row& row) {
            check_key_of(instance, mismatch_of(instance, row));
            deleted += row.is_null(1) ? 1 : 0;
            std::array values{row.datum(0), row.datum(1), BoolGetDatum(false)};
            std::array nulls{row.is_null(0), row.is_null(1), false};
            rows_.add(values.data(), nulls.data());
        });
        if (deleted > 0 && max_deleted < 1) {
            const Sql count = sql("SELECT count(*) FROM ({live}) live", {{"live", live_query(instance)}});
            check_deleted_share(pg::display_name(instance.source), deleted,
                                pg::query(count, {}, {.see = pg::See::active}).front().get<int64>(0), max_deleted);
        }
    }

    bool empty() const { return rows_.size() == 0; }

    // Returns the number of keys that it recorded.
    int64 record(capture::TransactionChanges& batch, KeySet overtaken_keys) const {
        const capture::ChangeLayout layout(instance_, pg::OpenRelation(instance_.change_table, RowExclusiveLock));
        capture::ChangeWriter writer(instance_, layout);
        const pg::Scratch per_row;
        int64 recorded = 0;
        while (TupleTableSlot* slot = rows_.next()) {
            per_row.reset();
            const pg::InContext scope(per_row);
            const Mismatch mismatch = mismatch_of(instance_, pg::Row(slot));
            if (!overtaken_keys.contains(mismatch.actual ? mismatch.actual : mismatch.stored)) {
                writer.write(batch, mismatch.stored, mismatch.actual, {.by_comparing = true});
                ++recorded;
            }
        }
        return recorded;
    }

private:
    const Instance& instance_;
    pg::RowStore rows_;
};

// The keys of the changes that come before an LSN, but that the comparison didn't see.
KeySet keys_changed_since(const Instance& instance, Snapshot compared, capture::Range range) {
    KeySet keys(instance);
    const pg::LatestSnapshot snapshot;
    for (ChangeReader reader(instance, {.snapshot = snapshot, .range = range, .unseen_by = compared}); reader.next();) {
        if (reader.starts_key()) {
            keys.add(reader.changes().front().image());
        }
    }
    return keys;
}

// Writers go on meanwhile, so the changes take an LSN now. What commits after it overrides them, as it should; where
// something has come in between, that has brought the key's true row already.
std::optional<int64> record_beside_writers(const Instance& instance, const Mismatches& mismatches, Snapshot compared) {
    capture::TransactionChanges batch{.instance = instance.id, .tx = capture::clock::draw()};
    const capture::Author author = capture::current_author();
    const Lsn lsn = capture::commit_now(batch, author);
    capture::clock::settle();
    const capture::Range earlier{catalog::read_cursor(instance.id).value_or(catalog::Cursor{}).lsn, lsn - 1};
    if (capture::find_frontier(instance.id, earlier.after, earlier.through).blocker) {
        return std::nullopt;
    }
    const int64 recorded = mismatches.record(batch, keys_changed_since(instance, compared, earlier));
    catalog::execute("DELETE FROM cdc.commits WHERE object_id = $1 AND lsn = $2", {instance.id, lsn});
    capture::CommitWriter().write(batch, lsn, lsn, author);
    return recorded;
}

bool is_at_once(const Instance& instance, Stamp stamp) {
    return stamp == Stamp::at_once || method_of(instance).sees_writes();
}

// Records the difference in some keys, or in all. Nothing if obstacle_to_comparing() has arisen, or if another table
// has replaced the source while the caller waited for its lock.
std::optional<int64> record_keys(const Instance& instance, const std::optional<Sql>& keys, double max_deleted,
                                 Stamp stamp) {
    if (catalog::find_relation(instance.id, catalog::role::source) != instance.source) {
        return std::nullopt;
    }
    const pg::LatestSnapshot snapshot;
    const Mismatches mismatches(instance, keys, max_deleted);
    if (mismatches.empty()) {
        return 0;
    }
    return is_at_once(instance, stamp) ? record_beside_writers(instance, mismatches, snapshot)
                                       : mismatches.record(capture::batch_for(instance.id), KeySet(instance));
}

// A gap that began during the comparison has a mark of its own, and ends with the next one.
void finish_comparison(const Instance& instance, MarkCause cause, Stamp stamp) {
    if (cause != MarkCause::other || method_of(instance).is_attached(instance)) {
        if (cause == MarkCause::other) {
            keep_trigger_gap(instance);
        }
        clear_taken_marks(instance.id);
        const Vector<Mark> later = marks_to_compare(instance.id);
        if (cause == MarkCause::other && (later.empty() || later.front().cause != MarkCause::other)) {
            end_gaps(instance.id, !is_at_once(instance, stamp));
        }
    }
    return_marks(instance.id);
    Sweep::remove(instance.id, Sweep::comparison);
    if (std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance.id);
        cursor && method_of(instance).sees_writes()) {
        cursor->compared_lsn = capture::clock::draw();
        catalog::write_cursor(instance.id, *cursor);
    }
}

// The last key of the next piece, which has at most so many rows on either side; empty if the rest fits.
Strings end_of_piece(const Instance& instance, const KeyOrder& order, const Sql& rest, int64 rows) {
    const Strings in_source = order.key_at(rows, instance.source, rest);
    const Strings in_store = order.key_at(rows, instance.current_table, rest + " AND " + order.up_to(in_source));
    return in_store.empty() ? in_source : in_store;
}

} // namespace

void find_mismatches(const Instance& instance, FunctionRef<void(const Mismatch&)> visit) {
    scan_mismatches(instance, {}, [&](const pg::Row& row) { visit(mismatch_of(instance, row)); });
}

bool differs_from_source(const Instance& instance) {
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    pg::lock_leaves(instance.source, AccessShareLock);
    const pg::LatestSnapshot snapshot;
    bool differs = false;
    scan_mismatches(instance, {}, [&](const pg::Row&) { differs = true; });
    return differs;
}

std::optional<int64> record_difference(const Instance& stored, double max_deleted, Stamp stamp) {
    const Instance instance = with_misfits_compared(stored);
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    // Locked before the snapshot is taken: TRUNCATE and rewrites hide rows from older snapshots.
    pg::lock_leaves(instance.source, AccessShareLock);
    catalog::hold_tables(instance.id);
    // A mark can go only if the triggers fired again before the comparison's snapshot, and still do at its end.
    Sweep::remove(instance.id, Sweep::comparison);
    take_marks(instance.id, {});
    const bool fired_at_start = method_of(instance).is_attached(instance);
    const std::optional<int64> recorded = record_keys(instance, {}, max_deleted, stamp);
    if (!recorded || !fired_at_start) {
        return_marks(instance.id);
    }
    if (recorded) {
        finish_comparison(instance, MarkCause::other, stamp);
    }
    CommandCounterIncrement();
    return recorded;
}

bool compare_piece(const Instance& stored, Mark mark, Pace pace) {
    const Instance instance = with_misfits_compared(stored);
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    Sweep sweep(instance, Sweep::comparison);
    // Locked before the snapshot is taken, as for the whole table.
    mark.scope = lock_scope(instance, mark.scope);
    catalog::hold_tables(instance.id);
    const KeyOrder order = order_for(instance, mark);
    const bool is_bounded = pace == Pace::one_piece && works_in_pieces(instance);
    if (is_bounded || !mark.scope.parts.empty()) {
        plan_for_pieces(owner.settings());
    }
    const Sql rest = mark.scope.condition + " AND " + order.above(sweep.last_key);
    sweep.last_key = is_bounded ? end_of_piece(instance, order, rest, sweep.piece_rows) : Strings();
    sweep.begin_rows();
    if (!record_keys(instance, rest + " AND " + order.up_to(sweep.last_key), 1, Stamp::at_once)) {
        return false;
    }
    if (sweep.last_key.empty()) {
        finish_comparison(instance, mark.cause, Stamp::at_once);
    } else {
        sweep.rows_expected =
            mark.cause == MarkCause::other ? pg::estimated_rows(instance.current_table) : mark.scope.rows;
        sweep.rows_done += sweep.piece_rows;
        sweep.pace_by(sweep.piece_rows);
        sweep.save();
    }
    CommandCounterIncrement();
    return true;
}

String obstacle_to_comparing(const Instance& instance, Stamp stamp) {
    if (is_at_once(instance, stamp) && capture::own_batch(instance.id) != nullptr) {
        return "this transaction has changed it";
    }
    const Lsn applied = catalog::read_cursor(instance.id).value_or(catalog::Cursor{}).lsn;
    const capture::Frontier frontier = capture::find_frontier(instance.id, applied, last_lsn);
    return frontier.blocker && frontier.blocker->is_prepared
               ? text("{} has changed it", capture::describe(*frontier.blocker))
               : String();
}

void check_deleted_share(const String& table, int64 deleted, int64 rows, double max_deleted) {
    constexpr int64 few_rows = 100;
    if (rows > few_rows && static_cast<double>(deleted) > max_deleted * static_cast<double>(rows)) {
        pg::fail(ERRCODE_CHECK_VIOLATION, text("refusing to delete {} of the {} rows of {}", deleted, rows, table),
                 {.detail = text("max_deleted is {}.", pg::to_text(FLOAT8OID, Float8GetDatum(max_deleted))),
                  .hint = "If that is what should happen, pass max_deleted => 1."});
    }
}

} // namespace cdc::store
