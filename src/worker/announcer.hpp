// NOTIFY pg_cdc, for each consumer that has something new. A database's first worker sends it between its transactions,
// and a notifier's process while that worker is busy: see notifier.hpp.
#pragma once

#include "worker/crew.hpp"

namespace cdc::worker {

class Announcer {
public:
    // In a worker's transaction: notes in the first worker's seat that the database has gained a consumer.
    void look_for_consumers();

    // Whether it is this process that announces at present.
    static bool is_on_duty();

    // When announce() next has work. A commit may bring that forward, and then sets the latch.
    TimestampTz next_turn() const;

    // Runs a transaction of its own if the time has come. Returns false if that failed or was cancelled.
    bool announce();

private:
    void take_turn();
    std::optional<Lsn> notify_consumers();

    Map<ObjectId, Lsn> told_;     // how far each consumer has been told
    uint64 seen_completions_ = 0; // how many transactions had ended when it last looked for consumers
    TimestampTz not_before_ = 0;
    TimestampTz next_poll_ = DT_NOEND;
    int64 poll_ = 0;
};

} // namespace cdc::worker
