#include "worker/announcer.hpp"

#include "capture/bell.hpp"
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/feed/waiting.hpp"

extern "C" {
#include "commands/async.h"
#include "pgstat.h"
}

namespace cdc::worker {
namespace {

constexpr const char* channel = "pg_cdc";

// Each announcement is a commit, so those of a busy database are gathered.
constexpr int64 between_announcements = 50 * milliseconds;
constexpr int64 longest_pause = 1 * seconds;
constexpr int64 pause_after_error = 5 * seconds;

// With very many consumers, finding those that have news takes one part in this many of the time.
constexpr int64 time_share = 20;

// The launcher doesn't make these transactions give way, so they give up before the server looks for a deadlock.
constexpr const char* longest_lock_wait = "500ms";

Announcing shared_state() {
    const LockedRegistry locked;
    const Seat* first = first_seat(locked, MyDatabaseId);
    return first == nullptr ? Announcing{} : first->announcing;
}

template <class T>
void share(T Announcing::*field, T value) {
    const LockedRegistry locked;
    if (Seat* first = first_seat(locked, MyDatabaseId)) {
        first->announcing.*field = value;
    }
}

struct Candidate {
    const catalog::Object* consumer;
    Vector<ObjectId> sources;
    Lsn known; // it has acknowledged, or been told of, everything up to here
};

} // namespace

void Announcer::look_for_consumers() {
    if (shared_state().has_consumers) {
        return;
    }
    const uint64 completions = GetLatestSnapshot()->snapXactCompletionCount;
    if (std::exchange(seen_completions_, completions) != completions &&
        !catalog::objects_of_kind(catalog::kind::consumer).empty()) {
        share(&Announcing::has_consumers, true);
    }
}

bool Announcer::is_on_duty() {
    const LockedRegistry locked;
    const Seat* first = first_seat(locked, MyDatabaseId);
    return first != nullptr && first->announcing.has_consumers &&
           (first->announcing.notifier != 0 ? first->announcing.notifier : first->worker) == MyProcPid;
}

TimestampTz Announcer::next_turn() const {
    if (!is_on_duty()) {
        return DT_NOEND;
    }
    const bool was_clock_set_back = not_before_ > GetCurrentTimestamp() + pause_after_error;
    return was_clock_set_back ? 0 : capture::bell::is_listening() ? std::max(next_poll_, not_before_) : not_before_;
}

bool Announcer::announce() {
    if (next_turn() > GetCurrentTimestamp()) {
        return true;
    }
    const pg::Scratch scratch;
    const pg::InContext scope(scratch);
    ErrorData* error = pg::catch_error([&] { take_turn(); });
    if (error != nullptr) {
        HOLD_INTERRUPTS();
        AbortOutOfAnyTransaction();
        const bool gave_way =
            error->sqlerrcode == ERRCODE_QUERY_CANCELED || error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
        error->elevel = gave_way ? DEBUG1 : WARNING;
        ThrowErrorData(error);
        told_.clear();
        next_poll_ = not_before_ = GetCurrentTimestamp() + (gave_way ? longest_pause : pause_after_error);
        RESUME_INTERRUPTS();
    }
    pgstat_report_activity(STATE_IDLE, nullptr);
    return error == nullptr;
}

void Announcer::take_turn() {
    const pg::InContext restored(CurrentMemoryContext);
    capture::bell::listen_to_all();
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    pgstat_report_activity(STATE_RUNNING, "notifying consumers");
    set_config_option("lock_timeout", longest_lock_wait, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
    PushActiveSnapshot(GetTransactionSnapshot());
    const std::optional<Lsn> announced = notify_consumers();
    PopActiveSnapshot();
    CommitTransactionCommand();
    if (announced) {
        share(&Announcing::through, *announced);
    }
}

// Returns the LSN up to which all consumers will have been told, if that has risen.
std::optional<Lsn> Announcer::notify_consumers() {
    const TimestampTz start = GetCurrentTimestamp();
    const Vector<catalog::Object> consumers =
        catalog::is_installed() ? catalog::objects_of_kind(catalog::kind::consumer) : Vector<catalog::Object>();
    if (consumers.empty()) {
        share(&Announcing::has_consumers, false);
        capture::bell::stop_listening();
        seen_completions_ = 0;
        return std::nullopt;
    }
    catalog::hold_positions();
    const Lsn all_told = shared_state().through;
    Vector<Candidate> candidates;
    for (const catalog::Object& consumer : consumers) {
        const auto told = told_.find(consumer.id);
        const Lsn known = std::max({all_told, told == told_.end() ? no_lsn : told->second,
                                    catalog::read_cursor(consumer.id).value_or(catalog::Cursor{}).lsn});
        candidates.push_back({&consumer, catalog::dependencies_of(consumer.id), known});
    }
    const auto has_news = [](const Candidate& each) { return store::has_changes(each.sources, {.after = each.known}); };
    const bool is_any_new = std::any_of(candidates.begin(), candidates.end(), has_news);
    const TimestampTz now = GetCurrentTimestamp();
    not_before_ = now + std::clamp(time_share * (now - start), between_announcements, longest_pause);
    next_poll_ = DT_NOEND;
    if (!is_any_new) {
        poll_ = 0;
        return std::nullopt;
    }
    // A listener may read with cdc_next_range, or on a standby, and those go by the published horizon.
    const Lsn horizon = capture::publish_horizon(capture::WaitPolicy::go_on).highest;
    const pg::LatestSnapshot snapshot;
    Lsn lowest = horizon;
    bool is_held_back = false;
    told_.clear();
    for (const Candidate& each : candidates) {
        const Lsn through = std::max(each.known, store::common_max_lsn(each.sources, horizon));
        if (store::has_changes(each.sources, {each.known, through})) {
            Async_Notify(channel, each.consumer->name.c_str());
            poll_ = 0;
        }
        is_held_back = is_held_back || store::has_changes(each.sources, {.after = through});
        lowest = std::min(lowest, through);
        told_.emplace(each.consumer->id, through);
    }
    // No bell rings for COMMIT PREPARED, or for a transform that has moved on without a change.
    if (is_held_back) {
        poll_ = std::clamp(2 * poll_, between_announcements, longest_pause);
        next_poll_ = now + poll_;
    }
    return lowest;
}

} // namespace cdc::worker
