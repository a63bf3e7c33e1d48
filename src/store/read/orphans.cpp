#include "store/read/orphans.hpp"

#include "capture/change_table.hpp"
#include "capture/transaction.hpp"
#include "pg/memory.hpp"
#include "pg/scan.hpp"
#include "store/read/page_scan.hpp"

extern "C" {
#include "storage/bufmgr.h"
}

namespace cdc::store {
namespace {

constexpr BlockNumber sampled_pages = 8;

// Tells whether the transactions of change rows have commit rows. An LSN is drawn after the transaction's key, so the
// commit row is among the first above that key; and rows that lie together come from commits that lie together.
class CommitFinder {
public:
    CommitFinder(ObjectId instance, Snapshot snapshot) : instance_(instance), snapshot_(snapshot) {}

    bool has_commit(int64 tx) {
        if (tx != last_tx_) {
            last_tx_ = tx;
            last_answer_ = false;
            for (capture::CommitScan commits(instance_, {.after = tx - 1}, snapshot_);
                 !last_answer_ && commits.next();) {
                CHECK_FOR_INTERRUPTS();
                last_answer_ = commits.row().tx() == tx;
            }
        }
        return last_answer_;
    }

private:
    ObjectId instance_;
    Snapshot snapshot_;
    int64 last_tx_ = 0;
    bool last_answer_ = true;
};

// Visits the committed orphans from one page up to another, until `visit` returns false.
void visit_orphans(const catalog::Instance& instance, BlockNumber first, BlockNumber last,
                   FunctionRef<bool(Relation, ItemPointer, Snapshot)> visit) {
    const pg::OpenRelation table(instance.change_table, AccessShareLock);
    const int tx_column = pg::require_column(table, "hdr__tx", INT8OID) + 1;
    const capture::OpenChanges* own = capture::own_batch(instance.id);
    const pg::LatestSnapshot snapshot;
    TupleTableSlot* row = table_slot_create(table, nullptr);
    CommitFinder commits(instance.id, snapshot);
    const pg::Scratch per_row;
    bool goes_on = true;
    scan_pages(table, first, last, snapshot, row, [&] {
        per_row.reset();
        const pg::InContext scope(per_row);
        bool is_null = false;
        if (const int64 tx = DatumGetInt64(slot_getattr(row, tx_column, &is_null));
            goes_on && (own == nullptr || tx != own->tx) && !commits.has_commit(tx)) {
            goes_on = visit(table, &row->tts_tid, snapshot);
        }
    });
    ExecDropSingleTupleTableSlot(row);
}

} // namespace

bool has_orphans(const catalog::Instance& instance) {
    const BlockNumber pages = RelationGetNumberOfBlocks(pg::OpenRelation(instance.change_table, AccessShareLock));
    bool found = false;
    const auto look_at = [&](BlockNumber first) {
        visit_orphans(instance, first, first + sampled_pages - 1,
                      [&](Relation, ItemPointer, Snapshot) { return !(found = true); });
    };
    const BlockNumber tail = pages - std::min(pages, sampled_pages);
    if (pages > 0) {
        look_at(tail);
    }
    if (tail > 0) {
        look_at(static_cast<BlockNumber>(GetCurrentTimestamp() % (tail / sampled_pages + 1)) * sampled_pages);
    }
    return found;
}

void remove_orphans(const catalog::Instance& instance) {
    LockRelationOid(instance.change_table, RowExclusiveLock);
    visit_orphans(instance, 0, MaxBlockNumber, [](Relation table, ItemPointer row, Snapshot snapshot) {
        simple_table_tuple_delete(table, row, snapshot);
        return true;
    });
}

} // namespace cdc::store
