#include "worker/process.hpp"

extern "C" {
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/procsignal.h"
#include "tcop/tcopprot.h"
#include "utils/wait_event.h"
}

namespace cdc::worker {
namespace {

constexpr const char* library = "pg_cdc";
constexpr int restart_seconds = 1;

volatile sig_atomic_t is_called = 0;

void handle_call(int signal) {
    is_called = 1;
    procsignal_sigusr1_handler(signal);
}

BackgroundWorker describe(const Process& process) {
    BackgroundWorker worker{};
    worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
    worker.bgw_restart_time = process.restarts ? restart_seconds : BGW_NEVER_RESTART;
    strlcpy(worker.bgw_name, process.type, sizeof(worker.bgw_name));
    strlcpy(worker.bgw_type, process.type, sizeof(worker.bgw_type));
    strlcpy(worker.bgw_library_name, library, sizeof(worker.bgw_library_name));
    strlcpy(worker.bgw_function_name, process.function, sizeof(worker.bgw_function_name));
    return worker;
}

} // namespace

bool start_process(const Process& process, Datum argument) {
    BackgroundWorker worker = describe(process);
    worker.bgw_main_arg = argument;
    worker.bgw_notify_pid = is_own_process() ? MyProcPid : 0; // the caller's latch is set when the slot is free again
    return RegisterDynamicBackgroundWorker(&worker, nullptr);
}

BackgroundWorkerHandle* start_watched_process(const Process& process, std::span<const std::byte> arguments) {
    BackgroundWorker worker = describe(process);
    std::memcpy(worker.bgw_extra, arguments.data(), std::min(arguments.size(), sizeof(worker.bgw_extra)));
    worker.bgw_notify_pid = MyProcPid;
    BackgroundWorkerHandle* handle = nullptr;
    return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : nullptr;
}

void register_process(const Process& process) {
    BackgroundWorker worker = describe(process);
    RegisterBackgroundWorker(&worker);
}

bool is_own_process() {
    return MyBgworkerEntry != nullptr && std::strcmp(MyBgworkerEntry->bgw_library_name, library) == 0 &&
           std::strcmp(MyBgworkerEntry->bgw_function_name, job_process.function) != 0;
}

void handle_signals() {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGUSR1, handle_call);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
}

// The server's handler of this signal sets the process's latch.
void set_latch_of(pid_t process) {
    if (process != 0) {
        kill(process, SIGUSR1);
    }
}

bool was_called() {
    return is_called != 0;
}

void forget_calls() {
    is_called = 0;
}

void wait_on_latch(int64 span) {
    const long timeout = static_cast<long>(std::max<int64>(span + milliseconds - 1, 0) / milliseconds);
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, timeout, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

bool sleep_for(int64 span) {
    wait_on_latch(span);
    if (ConfigReloadPending == 0) {
        return false;
    }
    ConfigReloadPending = 0;
    ProcessConfigFile(PGC_SIGHUP);
    return true;
}

} // namespace cdc::worker
