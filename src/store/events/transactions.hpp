// The transactions that a consumer has yet to acknowledge, over all its tables. A snapshot counts as one.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/instance.hpp"
#include "catalog/snapshots.hpp"
#include "store/feed/position.hpp"

namespace cdc::store::events {

// One table's rows of a transaction.
struct Part {
    ObjectId source;
    Lsn commit_key; // the LSN of its commit row
    int64 rows;

    capture::Range range() const { return {commit_key - 1, commit_key}; }
};

struct Transaction {
    Lsn lsn = no_lsn;
    int32 round = 0;
    Vector<Part> parts;

    int64 rows() const;
    EventPlace end() const { return EventPlace::end_of(lsn, round); }
};

// All reading is by the active snapshot.
class Transactions {
public:
    // Those that may have an event above `after`, up to an LSN.
    Transactions(ObjectId consumer, const Vector<ObjectId>& sources, Lsn cursor, const EventPlace& after, Lsn through);
    ~Transactions();
    Transactions(const Transactions&) = delete;
    Transactions& operator=(const Transactions&) = delete;

    // Null at the end. It is valid until pop().
    const Transaction* front() const { return front_.parts.empty() ? nullptr : &front_; }
    void pop();

private:
    struct Head {
        Part part;
        capture::CommitScan* commits;
    };

    static bool is_later(const Head& a, const Head& b) { return a.part.commit_key > b.part.commit_key; }
    void advance(ObjectId source, capture::CommitScan* commits);
    void take_snapshot();

    MemoryContext memory_ = CurrentMemoryContext;
    Lsn cursor_;
    Vector<catalog::TableSnapshot> snapshots_;
    Vector<Head> heads_; // a heap, with each table's next commit
    Transaction front_;
};

// The instances of a consumer's tables, each locked and looked up when it is first needed.
class Instances {
public:
    const catalog::Instance& of(ObjectId source);

private:
    MemoryContext memory_ = CurrentMemoryContext;
    Map<ObjectId, const catalog::Instance*> known_;
};

// Waits for any schema change of the tables that a consumer has yet to read, and keeps out others. A snapshot that is
// taken afterwards sees their changes as they are now stored.
void hold_unread_tables(const catalog::Object& consumer);

// Refuses to pass over missing rows that a rewrite of the change table may hide from the active snapshot. Any others
// have been removed, and a comparison makes up for them.
void check_missing_rows(const catalog::Instance& instance, int64 missing);

} // namespace cdc::store::events
