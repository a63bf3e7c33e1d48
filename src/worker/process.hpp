// What the extension's background processes have in common.
#pragma once

#include "pg/server.hpp"

struct BackgroundWorkerHandle;

namespace cdc::worker {

// Spans of time are microseconds, as timestamps are.
inline constexpr int64 milliseconds = 1000;
inline constexpr int64 seconds = 1000 * milliseconds;

// The server says nothing when it fails to start a process.
inline constexpr int64 longest_start = 10 * seconds;

struct Process {
    const char* type;     // the process's backend_type
    const char* function; // the entry point in this library
    bool restarts;        // after a crash of the server, and after any exit but proc_exit(0)
};

inline constexpr Process launcher_process{"pg_cdc launcher", "cdc_launcher_main", true};
inline constexpr Process worker_process{"pg_cdc worker", "cdc_worker_main", false};
inline constexpr Process extra_worker_process{worker_process.type, "cdc_extra_worker_main", false};
inline constexpr Process notifier_process{"pg_cdc notifier", "cdc_notifier_main", false};
inline constexpr Process job_process{"pg_cdc job", "cdc_job_main", false};

// Has the server start a process once recovery is over. False if the server has no free slot.
bool start_process(const Process& process, Datum argument = 0);

// As start_process(), for a process that finds `arguments` in its bgw_extra. Its start and its end set the caller's
// latch. Null if there is no free slot.
BackgroundWorkerHandle* start_watched_process(const Process& process, std::span<const std::byte> arguments);

// As start_process(), while the library is being preloaded.
void register_process(const Process& process);

// Whether this is the launcher, a worker or a notifier. A job's process is more like a user's session.
bool is_own_process();

void handle_signals();

// Ends another process's sleep. Does nothing for 0.
void set_latch_of(pid_t process);

// Whether set_latch_of() or the server has signalled this process since forget_calls(). A commit's bell doesn't count.
bool was_called();
void forget_calls();

// Sleeps until this process's latch is set, or for `span` at most.
void wait_on_latch(int64 span);

// As wait_on_latch(), between transactions. Returns whether the configuration was reloaded.
bool sleep_for(int64 span);

} // namespace cdc::worker
