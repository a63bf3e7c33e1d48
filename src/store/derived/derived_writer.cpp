#include "store/derived/derived_writer.hpp"

#include "capture/clock.hpp"
#include "capture/transaction.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/read/change_scan.hpp"
#include "store/read/derived_progress.hpp"
#include "store/write/apply.hpp"
#include "store/derived/authors.hpp"

namespace cdc::store {
namespace {

constexpr int32 no_tables = 0;

catalog::Instance locked_instance(ObjectId store) {
    catalog::lock_object(store);
    return catalog::get_instance(store);
}

// The key of a commit's change rows. It must be unique, and below the LSN.
int64 tx_of(Lsn lsn) {
    return lsn - 1;
}

// Only a query that has gained an input can have a consumer beyond that input's unapplied changes.
void require_no_consumer_beyond(ObjectId store, Lsn lsn) {
    for (const ObjectId id : catalog::dependents_of(store)) {
        const std::optional<catalog::Object> reader = catalog::find_object(id);
        if (reader && reader->kind == catalog::kind::consumer &&
            catalog::read_cursor(id).value_or(catalog::Cursor{}).lsn >= lsn) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("{} has read further than the inputs of {} are applied", reader->display(),
                          catalog::get_object(store).display()),
                     {.hint = "Apply the inputs first."});
        }
    }
}

} // namespace

DerivedWriter::DerivedWriter(ObjectId store)
    : instance_(locked_instance(store)), layout_(instance_, pg::OpenRelation(instance_.change_table, RowExclusiveLock)),
      writer_(instance_, layout_), batch_{.instance = store},
      applied_(catalog::require_cursor(store, pg::LatestSnapshot()).lsn) {
    batch_.new_rows.emplace();
    continue_commits();
}

// The changes that join an announcement come after it, whichever transaction wrote that.
void DerivedWriter::continue_commits() {
    const pg::LatestSnapshot snapshot;
    for (capture::CommitScan commits(instance_.id, {.after = applied_}, snapshot); commits.next();) {
        begun_.insert(commits.row().lsn());
    }
    if (begun_.empty()) {
        return;
    }
    scan_changes(instance_, layout_, {.snapshot = snapshot, .range = {.after = applied_}},
                 [&](TupleTableSlot* row, const Commit&) {
                     bool is_null = false;
                     const int32 sequence = DatumGetInt32(slot_getattr(row, layout_.sequence + 1, &is_null));
                     while (capture::last_sequence_number() < sequence) {
                         capture::next_sequence_number();
                     }
                 });
}

void DerivedWriter::add(const capture::Image& before, const capture::Image& after, Lsn lsn, TimestampTz time) {
    if (lsn <= applied_) {
        elog(ERROR, "a transform's change lies below the cursor of its store");
    }
    batch_.tx = tx_of(lsn);
    writer_.write(batch_, before, after, {});
    for (const ItemPointerData& row : *batch_.new_rows) {
        rows_.push_back({lsn, ItemPointerGetBlockNumber(&row), time});
    }
    batch_.new_rows->clear();
}

void DerivedWriter::write_commits() {
    std::sort(rows_.begin(), rows_.end(), [](const WrittenRow& a, const WrittenRow& b) {
        return std::pair(a.lsn, a.page) < std::pair(b.lsn, b.page);
    });
    const capture::CommitWriter log;
    const pg::LatestSnapshot commits_seen;
    Authors authors(commits_seen);
    const pg::Scratch per_commit;
    for (auto row = rows_.begin(); row != rows_.end();) {
        CHECK_FOR_INTERRUPTS();
        per_commit.reset();
        const pg::InContext scope(per_commit);
        const WrittenRow first = *row;
        capture::TransactionChanges commit{.instance = instance_.id, .tx = tx_of(first.lsn)};
        for (; row != rows_.end() && row->lsn == first.lsn; ++row) {
            commit.pages.add(row->page);
            ++commit.changes;
        }
        if (begun_.contains(first.lsn)) {
            catalog::execute("UPDATE cdc.commits SET changes = changes + $3, pages = pages || $4, commit_time = $5 "
                             "WHERE object_id = $1 AND lsn = $2",
                             {instance_.id, first.lsn, commit.changes, commit.pages.runs(), pg::Timestamp{first.time}});
        } else {
            log.write(commit, first.lsn, first.time, authors.of(first.lsn), no_tables);
        }
    }
    rows_.clear();
    CommandCounterIncrement();
}

void DerivedWriter::finish(Lsn through, std::optional<TimestampTz> next_instant) {
    const bool has_changes = !rows_.empty();
    if (has_changes) {
        write_commits();
        apply_changes(instance_, {applied_, through});
    }
    const catalog::Cursor before = catalog::require_cursor(instance_.id, pg::LatestSnapshot());
    catalog::Cursor cursor = before;
    cursor.lsn = std::max(cursor.lsn, through);
    cursor.unversioned_lsn = last_lsn; // restating changes versions without their changes
    set_next_instant(cursor, next_instant);
    if (cursor != before) {
        catalog::write_cursor(instance_.id, cursor);
    }
}

// No reader has passed a new LSN, nor the first commit that the transform has yet to apply, so the lower of the two
// serves. The commit row of the new one keeps the horizon below it meanwhile.
void DerivedWriter::choose_announcing_lsn() {
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    Lsn drawn = no_lsn;
    {
        const capture::CommitWriter log;
        const capture::Author author = capture::current_author();
        drawn = capture::clock::begin_commit();
        log.write({.instance = instance_.id, .tx = tx_of(drawn)}, drawn, drawn, author, no_tables);
        capture::clock::end_commit();
    }
    capture::clock::settle();
    CommandCounterIncrement();
    announcing_lsn_ = std::min(drawn, first_unapplied_lsn(instance_.id, pg::LatestSnapshot(), &dirty));
    is_complete_to_announcement_ = announcing_lsn_ == drawn;
    if (is_complete_to_announcement_) {
        begun_.insert(drawn);
    } else {
        catalog::execute("DELETE FROM cdc.commits WHERE object_id = $1 AND lsn = $2", {instance_.id, drawn});
    }
    require_no_consumer_beyond(instance_.id, announcing_lsn_);
}

void DerivedWriter::announce(const capture::Image& before, const capture::Image& after) {
    if (announcing_lsn_ == no_lsn) {
        choose_announcing_lsn();
    }
    add(before, after, announcing_lsn_, announcing_lsn_);
}

// An announcement that stays above the cursor is applied with the changes of its LSN, and then adds nothing to them.
void DerivedWriter::finish_announcing() {
    write_commits();
    if (is_complete_to_announcement_) {
        catalog::advance_cursor(instance_.id, announcing_lsn_);
    }
}

} // namespace cdc::store
