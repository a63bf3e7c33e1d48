// The part of a worker that starts jobs. It keeps no state that a restart would miss.
#pragma once

#include "pg/server.hpp"

namespace cdc::worker {

class Dispatcher {
public:
    explicit Dispatcher(bool cleans_logs) : cleans_logs_(cleans_logs) {}

    // When the dispatcher next wants a transaction of its own.
    TimestampTz next_turn() const { return next_turn_; }
    bool is_due(TimestampTz now) const;

    // When a job is next to be started, as far as the last turn could tell.
    TimestampTz next_start() const { return next_start_; }

    // Starts the jobs that are due, in the caller's transaction, which must then commit.
    void take_turn();

    // Whether a job is scheduled or under way.
    static bool has_jobs();

private:
    bool cleans_logs_;
    TimestampTz next_turn_ = 0;
    TimestampTz next_start_ = DT_NOEND;
    TimestampTz last_cleanup_ = 0;
};

} // namespace cdc::worker
