// The part of a database's worker that starts jobs. It keeps no state that a restart would miss.
#pragma once

#include "pg/server.hpp"

namespace cdc::worker {

class Dispatcher {
public:
    // When the dispatcher next wants a transaction of its own.
    TimestampTz next_turn() const { return next_turn_; }
    bool is_due(TimestampTz now) const;

    // Starts the jobs that are due, in the caller's transaction, which must then commit.
    void take_turn();

    // Whether a job is scheduled or under way.
    static bool has_jobs();

private:
    TimestampTz next_turn_ = 0;
    TimestampTz last_cleanup_ = 0;
};

} // namespace cdc::worker
