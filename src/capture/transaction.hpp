// What the current transaction has captured. As it commits or prepares, it takes an LSN and writes its commit rows.
#pragma once

#include "capture/commit_log.hpp"

namespace cdc::capture {

// A batch whose count follows savepoints.
struct OpenChanges : TransactionChanges {
    struct Savepoint {
        SubTransactionId subtransaction;
        int64 changes;
    };

    Vector<Savepoint> savepoints = {};
    Oid file = InvalidOid;                       // the change table's file when the first row was written
    int64 rows_seen = 0;                         // written by statements other than TRUNCATE, changed or not
    CommandId latest_statement = FirstCommandId; // of those that have written rows
    std::optional<int64> seen_before_truncate = {};
    uint64 actor_version = 0; // of the setting, when the actor was last noted; 0 if that was not the present one
};

// Registers the transaction callbacks. `on_capture` runs before each commit that captured something.
void watch_transactions(void (*on_capture)());

// The batch that this transaction's changes to an instance go into. Call it again after a subtransaction starts or
// ends.
OpenChanges& batch_for(ObjectId instance);

// Says who makes a batch's next changes; null stands for the present actor.
void note_actor(OpenChanges& batch, const char* actor);

// Null if this transaction has no changes to the instance. A parallel worker knows only the key, if there is one.
const OpenChanges* own_batch(ObjectId instance);
bool has_own_changes();

// Numbers this transaction's change rows, over all tables, in firing order.
int32 next_sequence_number();
int32 last_sequence_number();

// Gives this transaction an LSN and a commit row for the instance, even without changes, and has `action` run with it
// just before the commit. A rollback to a savepoint cancels it.
using CommitAction = void (*)(ObjectId instance, Lsn lsn, int64 argument);
void at_commit(ObjectId instance, CommitAction action, int64 argument = 0);

// While an instance is suspended, this transaction's writes make it stale instead of being recorded.
void suspend(ObjectId instance, bool suspended);
bool is_suspended(ObjectId instance);

// Gives a batch an LSN of its own at once. The horizon stays below it until this transaction ends. `commit_time`
// defaults to the LSN.
Lsn commit_now(const TransactionChanges& batch, const Author& author, std::optional<TimestampTz> commit_time = {});

} // namespace cdc::capture
