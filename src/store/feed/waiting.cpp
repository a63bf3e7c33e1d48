#include "store/feed/waiting.hpp"

#include "capture/bell.hpp"
#include "capture/horizon.hpp"
#include "capture/private_horizon.hpp"
#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/feed/feed.hpp"

extern "C" {
#include "access/xlog.h"
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace cdc::store {
namespace {

constexpr int64 usecs_per_ms = 1000;

constexpr int64 between_looks = 2 * usecs_per_ms;

// No bell rings for COMMIT PREPARED, for a transform that has moved on without a change, or on a standby.
constexpr int64 shortest_poll = 5 * usecs_per_ms;
constexpr int64 longest_poll = 100 * usecs_per_ms;

// Nor does it ring for a consumer that is dropped or redefined, or for the end of a first load.
constexpr int64 longest_silence = USECS_PER_SEC;

// A commit can take any time, as when it waits for a synchronous standby. A look gives up on it after this long.
constexpr int64 longest_commit = USECS_PER_SEC;

enum class Outlook { found, nothing, needs_polling };

Outlook look(ObjectId consumer, bool will_wait, TimestampTz deadline, FunctionRef<bool(Lsn horizon)> read) {
    const bool is_standby = RecoveryInProgress();
    catalog::hold_positions();
    const Vector<ObjectId> sources = catalog::dependencies_of(consumer);
    if (will_wait && !is_standby) {
        capture::bell::listen(sources);
    }
    Lsn horizon = capture::read_horizon(pg::LatestSnapshot());
    if (!is_standby && has_changes(sources, {.after = horizon})) {
        horizon = capture::find_private_horizon(horizon, deadline);
    }
    const pg::LatestSnapshot snapshot;
    if (read(horizon)) {
        return Outlook::found;
    }
    return is_standby || has_changes(sources, {.after = common_max_lsn(sources, horizon)}) ? Outlook::needs_polling
                                                                                           : Outlook::nothing;
}

// A wait for a lock may have reset the latch since the bell rang, so the bell itself is asked.
void sleep_until_rung(int64 span) {
    if (RecoveryInProgress() || capture::bell::is_listening()) {
        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, (span + usecs_per_ms - 1) / usecs_per_ms,
                  PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
    }
    CHECK_FOR_INTERRUPTS();
}

} // namespace

bool has_changes(const Vector<ObjectId>& instances, capture::Range range) {
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    for (const ObjectId instance : instances) {
        for (capture::CommitScan commits(instance, range, &dirty); commits.next();) {
            if (commits.row().changes() > 0) {
                return true;
            }
        }
    }
    return false;
}

Lsn common_max_lsn(const Vector<ObjectId>& instances, Lsn horizon) {
    for (const ObjectId instance : instances) {
        horizon = max_lsn(instance, horizon, GetActiveSnapshot());
    }
    return horizon;
}

void read_when_ready(ObjectId consumer, int64 wait, FunctionRef<bool(Lsn horizon)> read) {
    if (IsolationUsesXactSnapshot()) {
        if (wait > 0) {
            pg::fail(
                ERRCODE_INVALID_TRANSACTION_STATE, "cdc_read() can wait only in a READ COMMITTED transaction",
                {.detail = "This transaction's snapshot would never show a new change.",
                 .hint = "Leave out \"wait\", or start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED."});
        }
        read(capture::read_horizon(GetActiveSnapshot()));
        return;
    }
    const TimestampTz start = GetCurrentTimestamp();
    const auto time_left = [&] { return wait - std::max<int64>(GetCurrentTimestamp() - start, 0); };
    const pg::Scratch scratch;
    bool has_slept = false;
    for (int64 poll = shortest_poll;; scratch.reset()) {
        const pg::InContext scope(scratch);
        Outlook outlook = Outlook::nothing;
        const int64 longest_look = has_slept ? std::min(time_left(), longest_commit) : longest_commit;
        pg::dry_run([&] { outlook = look(consumer, wait > 0, GetCurrentTimestamp() + longest_look, read); });
        const int64 left = time_left();
        if (outlook == Outlook::found || left <= 0) {
            break;
        }
        // The bell may go on ringing in vain, as for rows that the reader's policies hide.
        if (std::exchange(has_slept, true)) {
            pg_usleep(static_cast<long>(std::min(left, between_looks)));
        }
        sleep_until_rung(std::min(left, outlook == Outlook::needs_polling ? poll : longest_silence));
        poll = outlook == Outlook::needs_polling ? std::min(2 * poll, longest_poll) : shortest_poll;
    }
    capture::bell::stop_listening();
}

} // namespace cdc::store
