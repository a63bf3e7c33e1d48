// cdc.commits: one row for each transaction and instance, which gives the change rows their LSN.
//
// Change tables have no index, since it would double what a write costs. A commit row lists the pages that its rows
// were written to, and counts them. The pages are only a hint: a reader who finds too few rows there, as after a
// restore, reads the rest of the table.
#pragma once

#include "catalog/access.hpp"
#include "catalog/writer.hpp"
#include "capture/actors.hpp"

namespace cdc::capture {

// Pages as runs: first, count, first, count…
class PageRuns {
public:
    void add(BlockNumber page);
    const Vector<int32>& runs() const { return runs_; }

private:
    Vector<int32> runs_;
};

// The rows that one transaction has written to one change table.
struct TransactionChanges {
    ObjectId instance = 0;
    int64 tx = 0; // the key in its change rows; also when its first change was made
    int64 changes = 0;
    PageRuns pages = {};
    ActorRuns actors = {};

    // While a reader keeps an index of the rows: those written since it last looked. If there are too many, the list
    // goes and the reader starts over.
    mutable std::optional<Vector<ItemPointerData>> new_rows = {};

    void add_row(const ItemPointerData& row);
};

struct Author {
    std::optional<String> login;
    std::optional<String> actor;
};

// The session's login role and pg_cdc.actor.
Author current_author();

// Make a CommitWriter before drawing an LSN: the horizon waits for whoever holds an LSN, and that wait is hidden from
// deadlock detection, so the writer's locks must come first.
class CommitWriter {
public:
    void write(const TransactionChanges& batch, Lsn lsn, TimestampTz commit_time, const Author& author,
               int32 tables = 1) const;

private:
    catalog::Writer log_{"commits"};
};

// A row of cdc.commits. It is valid until its scan moves.
class CommitRow {
public:
    explicit CommitRow(TupleTableSlot* slot) : slot_(slot), row_(slot) {}

    Lsn lsn() const { return DatumGetInt64(row_.datum(lsn_column)); }
    ObjectId instance() const { return DatumGetInt32(row_.datum(instance_column)); }
    int64 tx() const { return DatumGetInt64(row_.datum(tx_column)); }
    int64 changes() const { return DatumGetInt64(row_.datum(changes_column)); }
    TimestampTz time() const { return DatumGetTimestampTz(row_.datum(time_column)); }
    std::span<const int32> page_runs() const;
    NullableDatum login() const { return {row_.datum(login_column), row_.is_null(login_column)}; }
    NullableDatum actor() const { return {row_.datum(actor_column), row_.is_null(actor_column)}; }
    Author author() const { return {row_.optional<String>(login_column), row_.optional<String>(actor_column)}; }
    ActorRuns actors() const;
    int32 tables() const { return row_.get<int32>(tables_column); }
    ItemPointerData position() const { return slot_->tts_tid; }
    bool is_rewritten() const {
        return (ExecFetchSlotHeapTuple(slot_, false, nullptr)->t_data->t_infomask & HEAP_UPDATED) != 0;
    }

private:
    enum Column {
        lsn_column,
        instance_column,
        tables_column,
        tx_column,
        changes_column,
        time_column,
        pages_column,
        login_column,
        actor_column,
        actor_from_column,
        actors_column
    };

    TupleTableSlot* slot_;
    pg::Row row_;
};

// LSNs above `after`, up to and including `through`.
struct Range {
    Lsn after = no_lsn;
    Lsn through = last_lsn;
};

// Walks the commit rows of a range in LSN order: those of one instance, or of all.
class CommitScan {
public:
    CommitScan(std::optional<ObjectId> instance, Range range, Snapshot snapshot);

    bool next(ScanDirection direction = ForwardScanDirection) { return rows_.next(direction); }
    CommitRow row() const { return CommitRow(rows_.slot()); }
    bool is_seen_by(Snapshot other) const { return rows_.is_seen_by(other); }

private:
    pg::IndexScan rows_;
};

std::optional<Lsn> first_commit(std::optional<ObjectId> instance, Range range, Snapshot snapshot);

} // namespace cdc::capture
