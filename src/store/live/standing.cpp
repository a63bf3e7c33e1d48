#include "store/live/standing.hpp"

#include "capture/commit_log.hpp"
#include "catalog/cache.hpp"
#include "catalog/instance.hpp"

namespace cdc::store {
namespace {

// Numbers this backend's serializable transactions; 0 in any other.
uint64 serializable_number() {
    static uint64 number = 1;
    static MemoryContextCallback at_end{};
    if (!IsolationIsSerializable()) {
        return 0;
    }
    if (at_end.func == nullptr) {
        at_end.func = [](void*) {
            ++number;
            at_end.func = nullptr;
        };
        MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
    }
    return number;
}

// Two snapshots see the same rows if they have the same Viewpoint and agree in the transactions that were running.
struct Viewpoint {
    TransactionId xmax = InvalidTransactionId;
    uint64 serializable = 0; // such a transaction must read for itself, to get its predicate locks

    // For a transaction that has written.
    TransactionId own = InvalidTransactionId;
    SubTransactionId savepoint = InvalidSubTransactionId;
    CommandId command = InvalidCommandId;

    static Viewpoint of(Snapshot snapshot) {
        Viewpoint viewpoint{snapshot->xmax, serializable_number(), GetTopTransactionIdIfAny()};
        if (viewpoint.own != InvalidTransactionId) {
            viewpoint.savepoint = GetCurrentSubTransactionId();
            viewpoint.command = snapshot->curcid;
        }
        return viewpoint;
    }

    friend bool operator==(const Viewpoint&, const Viewpoint&) = default;
};

// A standby's snapshot lists all running transactions as subtransactions.
std::span<const TransactionId> running_in(Snapshot snapshot) {
    return snapshot->takenDuringRecovery ? std::span(snapshot->subxip, snapshot->subxcnt)
                                         : std::span(snapshot->xip, snapshot->xcnt);
}

// Each is empty until it is asked for.
struct Answers {
    std::optional<std::optional<catalog::Cursor>> cursor;
    std::optional<bool> has_unapplied_commits;
    std::optional<bool> has_stale_marks;
};

class KeptAnswers {
public:
    Answers& for_instance(ObjectId instance, Snapshot snapshot) const {
        const Viewpoint viewpoint = Viewpoint::of(snapshot);
        const std::span<const TransactionId> running = running_in(snapshot);
        const pg::InContext scope(memory_);
        if (viewpoint != viewpoint_ || !std::ranges::equal(running, running_)) {
            ++round_;
            viewpoint_ = {};
            running_.assign(running.begin(), running.end());
            viewpoint_ = viewpoint;
        }
        auto& [round, answers] = by_instance_[instance];
        if (std::exchange(round, round_) != round_) {
            answers = {};
        }
        return answers;
    }

private:
    MemoryContext memory_ = CurrentMemoryContext;
    mutable Viewpoint viewpoint_;
    mutable Vector<TransactionId> running_;
    mutable uint64 round_ = 0; // counts the viewpoints
    mutable Map<ObjectId, std::pair<uint64, Answers>> by_instance_;
};

// A snapshot doesn't shield its reader from TRUNCATE or DROP, so the answers also go with their tables' invalidations.
const catalog::Cache<KeptAnswers> kept_answers;

template <class T, class Read>
T recall(std::optional<T> Answers::*question, ObjectId instance, Snapshot snapshot, const Read& read) {
    if (snapshot->snapshot_type != SNAPSHOT_MVCC) {
        return read();
    }
    const KeptAnswers* kept = kept_answers.get(catalog::relation("cursors"), [](Vector<Oid>& watched) {
        watched.insert(watched.end(), {catalog::relation("commits"), catalog::relation("stale_marks")});
        return pg::make<KeptAnswers>();
    });
    std::optional<T>& answer = kept->for_instance(instance, snapshot).*question;
    if (!answer) {
        answer.emplace(read());
    }
    return *answer;
}

} // namespace

std::optional<catalog::Cursor> seen_cursor(ObjectId instance, Snapshot snapshot) {
    return recall(&Answers::cursor, instance, snapshot, [&] { return catalog::read_cursor(instance, snapshot); });
}

bool sees_unapplied_commits(ObjectId instance, Snapshot snapshot) {
    return recall(&Answers::has_unapplied_commits, instance, snapshot, [&] {
        const std::optional<catalog::Cursor> cursor = seen_cursor(instance, snapshot);
        return cursor && capture::first_commit(instance, {.after = cursor->lsn}, snapshot);
    });
}

bool sees_stale_marks(ObjectId instance, Snapshot snapshot) {
    return recall(&Answers::has_stale_marks, instance, snapshot,
                  [&] { return catalog::staleness(instance, snapshot).has_value(); });
}

} // namespace cdc::store
