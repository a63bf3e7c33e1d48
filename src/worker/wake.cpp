#include "worker/wake.hpp"

#include "catalog/settings.hpp"
#include "pg/error.hpp"
#include "worker/registry.hpp"
#include "worker/session.hpp"

extern "C" {
#include "access/parallel.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
}

namespace cdc::worker {
namespace {

constexpr int64 between_attempts = 1 * seconds;

// The reasons for a worker's absence that pass by themselves.
constexpr const char* awaits_slot = "waiting for a free worker slot";
constexpr const char* is_starting = "one is about to start";

// A request for a worker is passed on when its transaction ends, because until then a worker would find nothing.
enum class WakeRequest { none, ordinary, for_change, urgent };
WakeRequest wake_request = WakeRequest::none;

bool preloaded = false;

// Where this database's entry was last seen.
const volatile Entry* known_entry = nullptr;

bool may_wake() {
    return IsUnderPostmaster && !IsBinaryUpgrade && !IsParallelWorker() && !is_own_process();
}

// True for one backend in each interval.
bool is_time_to_attempt() {
    const TimestampTz now = GetCurrentStatementStartTimestamp();
    const LockedRegistry registry;
    if (registry->has_launcher || std::abs(now - registry->last_attempt) < between_attempts) {
        return false;
    }
    registry->last_attempt = now;
    return true;
}

// On a standby the server keeps the request until it is promoted.
void start_launcher() {
    if ((preloaded && RecoveryInProgress()) || !is_time_to_attempt()) {
        return;
    }
    if (start_process(launcher_process)) {
        LockedRegistry()->has_launcher = true;
    } else {
        log_shortage(GetCurrentTimestamp());
    }
}

void request_wake(WakeRequest kind) {
    if (!may_wake() || !attach_registry()) {
        return;
    }
    wake_request = kind;
    if (!unlocked_registry().has_launcher) {
        start_launcher();
    }
}

// Returns the process to wake now, if any. A running worker is woken only by an urgent request.
pid_t record_wake_request(WakeRequest kind) {
    const LockedRegistry registry;
    Entry* entry = registry->find_or_add(MyDatabaseId);
    known_entry = entry;
    if (entry == nullptr) {
        return 0;
    }
    entry->wake_requested = true;
    entry->has_new_work = entry->has_new_work || kind != WakeRequest::ordinary;
    if (entry->state != State::no_worker) {
        return kind == WakeRequest::urgent ? entry->worker : 0;
    }
    if (kind == WakeRequest::urgent) {
        entry->since = 0;
    }
    return entry->since == 0 ? registry->launcher : 0;
}

// A worker clears each flag before it takes a snapshot, so if the flag is still set, that snapshot will see this
// commit.
bool is_wake_requested_already(WakeRequest kind) {
    return known_entry != nullptr && known_entry->database == MyDatabaseId && known_entry->wake_requested &&
           (kind == WakeRequest::ordinary || known_entry->has_new_work);
}

void at_transaction_end(XactEvent event, void* /*argument*/) {
    if (event == XACT_EVENT_ABORT) {
        wake_request = WakeRequest::none;
    } else if (wake_request != WakeRequest::none && (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE)) {
        const WakeRequest kind = std::exchange(wake_request, WakeRequest::none);
        if (kind == WakeRequest::urgent || !is_wake_requested_already(kind)) {
            pg::guard([kind] { set_latch_of(record_wake_request(kind)); });
        }
    }
}

bool may_have_worker() {
    HeapTuple row = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
    const auto* database = reinterpret_cast<Form_pg_database>(GETSTRUCT(row));
    const bool may = database->datallowconn && !database->datistemplate;
    ReleaseSysCache(row);
    return may;
}

// All zero if this database has no entry.
Entry copy_own_entry() {
    const LockedRegistry registry;
    const Entry* entry = registry->find(MyDatabaseId);
    return entry == nullptr ? Entry{} : *entry;
}

bool lacks_slot() {
    const LockedRegistry registry;
    return registry->slot_wanted || registry->starved_since != 0;
}

bool lacks_launcher() {
    const LockedRegistry registry;
    return !registry->has_launcher && registry->last_attempt != 0;
}

// Null if this database has a worker.
const char* reason_for_absence() {
    if (RecoveryInProgress()) {
        return "this is a standby";
    }
    if (!attach_registry()) {
        return "the server is out of shared memory";
    }
    const Entry entry = copy_own_entry();
    if (entry.state == State::running && entry.status != DatabaseStatus::off &&
        entry.status != DatabaseStatus::unfinished) {
        return nullptr;
    }
    if (!settings::background || entry.status == DatabaseStatus::off) {
        return "pg_cdc.background is off";
    }
    if (!may_have_worker()) {
        return "this database is a template or allows no connections";
    }
    if (entry.status == DatabaseStatus::unfinished) {
        return "waiting for a restore or a prepared transaction to finish";
    }
    const bool waits = entry.state == State::no_worker && (entry.gave_up_turn || lacks_slot() || lacks_launcher());
    return waits ? awaits_slot : is_starting;
}

} // namespace

void initialize() {
    RegisterXactCallback(at_transaction_end, nullptr);
    preloaded = process_shared_preload_libraries_in_progress;
    if (preloaded && !IsBinaryUpgrade) {
        register_process(launcher_process);
    }
}

void wake() {
    if (wake_request == WakeRequest::none && settings::background) {
        request_wake(WakeRequest::ordinary);
    }
}

void wake_for_change() {
    if (wake_request < WakeRequest::for_change && settings::background) {
        request_wake(WakeRequest::for_change);
    }
}

// The launcher must also know a database that is turned off by ALTER DATABASE, to notice when it is turned on.
void wake_at_commit() {
    if (settings::background || turn_background_off(database_settings())) {
        request_wake(WakeRequest::urgent);
    }
}

String absence() {
    const char* reason = reason_for_absence();
    return reason == nullptr ? String() : text("no worker: {}", reason);
}

String lasting_absence(TimestampTz overdue) {
    const char* reason = RecoveryInProgress() ? nullptr : reason_for_absence();
    if (reason == nullptr || StringView(reason) == is_starting) {
        return {};
    }
    if (StringView(reason) == awaits_slot && !lacks_launcher()) {
        if (const TimestampTz since = copy_own_entry().since; since == 0 || since >= overdue) {
            return {};
        }
    }
    return text("no worker: {}", reason);
}

} // namespace cdc::worker
