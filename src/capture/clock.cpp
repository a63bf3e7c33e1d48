#include "capture/clock.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "storage/proc.h"
}

namespace cdc::capture::clock {
namespace {

using Cell = std::atomic<int64>;
static_assert(Cell::is_always_lock_free);

constexpr int64 idle = 0;
constexpr int64 drawing = 1; // below every LSN, so that settle() waits to learn which it is

// The last value drawn; for each backend the LSN that it is committing; for each backend its transaction's key; for
// each backend the last LSN whose commit rows it has written.
Cell* cells = nullptr;
Oid raised_for = InvalidOid; // the commit log that the clock is known to be above
bool committing = false;

void raise_to(int64 floor) {
    int64 last = cells[0].load();
    while (last < floor && !cells[0].compare_exchange_weak(last, floor)) {
    }
}

// A dirty snapshot, since a prepared transaction's commit rows count.
int64 highest_lsn(const char* table, const char* index) {
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    pg::IndexScan rows(catalog::relation(table), catalog::relation(index), &dirty);
    rows.seek({});
    return rows.next(BackwardScanDirection) ? rows.row().get<int64>(0) : no_lsn;
}

void find_cells() {
    if (cells == nullptr) {
        cells = static_cast<Cell*>(pg::shared_memory("pg_cdc clock", sizeof(Cell) * (1 + 3 * MaxBackends)));
    }
}

// After a restart, a restore or a step of the system clock, the database may hold LSNs from the future.
void attach() {
    find_cells();
    if (const Oid commits = catalog::relation("commits"); commits != raised_for) {
        raise_to(std::max(highest_lsn("commits", "commits_lsn_idx"), highest_lsn("horizons", "horizons_lsn_idx")));
        raised_for = commits;
    }
}

int64 tick() {
    const int64 now = GetCurrentTimestamp();
    int64 last = cells[0].load();
    while (!cells[0].compare_exchange_weak(last, std::max(now, last + 1))) {
    }
    return std::max(now, last + 1);
}

Cell& own_cell() {
    return cells[1 + (MyProc - ProcGlobal->allProcs)];
}

Cell& key_cell(const PGPROC* process) {
    return cells[1 + MaxBackends + (process - ProcGlobal->allProcs)];
}

Cell& logged_cell(const Cell& commit) {
    return cells[(&commit - cells) + MaxBackends + MaxBackends];
}

// Waits for each other commit with a lower LSN until it has ended, or with `rows_suffice` has written its commit rows.
// Returns `below`, or an LSN just under those that it gave up on at the deadline.
Lsn await_commits(Lsn below, bool rows_suffice, TimestampTz deadline) {
    constexpr long longest_pause = 10000;
    const TimestampTz since = GetCurrentTimestamp();
    Lsn settled = below;
    for (const Cell& cell : std::span(cells + 1, MaxBackends)) {
        long pause = 20;
        for (int64 lsn = cell.load(); lsn != idle && lsn <= settled && &cell != &own_cell(); lsn = cell.load()) {
            if (rows_suffice && logged_cell(cell).load() == lsn) {
                break;
            }
            if (deadline != DT_NOEND && GetCurrentTimestamp() >= deadline) {
                settled = lsn - 1;
                break;
            }
            CHECK_FOR_INTERRUPTS();
            if (LockTimeout > 0 && TimestampDifferenceExceeds(since, GetCurrentTimestamp(), LockTimeout)) {
                pg::fail(ERRCODE_LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout",
                         {.detail = "It was waiting for another transaction to finish committing."});
            }
            pg_usleep(pause);
            pause = std::min(pause * 2, longest_pause);
        }
    }
    return settled;
}

} // namespace

int64 draw() {
    attach();
    return tick();
}

void share_key(int64 key) {
    key_cell(MyProc).store(key, std::memory_order_release);
}

int64 leaders_key() {
    find_cells();
    return key_cell(MyProc->lockGroupLeader).load();
}

Lsn begin_commit() {
    attach();
    Assert(!committing);
    committing = true;
    own_cell().store(drawing);
    const Lsn lsn = tick();
    Assert(lsn > drawing);
    own_cell().store(lsn, std::memory_order_release);
    return lsn;
}

void end_commit() {
    if (std::exchange(committing, false)) {
        own_cell().store(idle, std::memory_order_release);
    }
}

void note_commit_rows() {
    logged_cell(own_cell()).store(own_cell().load(std::memory_order_relaxed), std::memory_order_release);
}

void await_commit_rows(Lsn below) {
    await_commits(below, true, DT_NOEND);
}

Lsn settle(TimestampTz deadline) {
    return await_commits(draw(), false, deadline);
}

} // namespace cdc::capture::clock
