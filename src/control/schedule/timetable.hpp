// What the workers of a database remember about their chores, and tell each other through shared memory. Losing any
// of it only makes a chore come early, or begin with a small batch.
#pragma once

#include "catalog/access.hpp"
#include "core/batch_size.hpp"

namespace cdc::control {

// Something that a worker does in one transaction.
struct Chore {
    enum class Kind : int32 {
        task,     // applies the changed tables of a task
        call,     // has a task applied before its turn, for what this worker has just fetched
        settle,   // moves a task's cursor past a table that is hardly ever free of its lock
        catch_up, // applies a part of what a table has missed while its task went on
        model,
        fetch,
        compare,
        cleanup, // of a table; for no object, the search for such tables
        checks,  // for no object
        retry,   // no chore: its turn says how long an object that failed is left alone
        follow,  // for no object: tries again to capture a table of a followed schema
        ship,    // one transaction of a sink's target
        level,   // brings a sink's sources to one LSN
        copy,    // no chore: its turn counts the keys of a sink's copy
    };

    Kind kind;
    ObjectId object = 0;

    friend bool operator==(const Chore&, const Chore&) = default;
    friend bool operator<(Chore a, Chore b) { return std::pair(a.kind, a.object) < std::pair(b.kind, b.object); }
};

struct Turn {
    TimestampTz last = 0;     // when the chore was last done on schedule; 0 if that isn't known
    TimestampTz retry_at = 0; // after a setback
    Lsn reached = no_lsn;     // by a task's last batch; its cursor stays behind while one of its tables is held
    BatchSize size = {};
    int64 keys_copied = 0;
    int64 keys_to_copy = 0;
    int32 setbacks = 0;         // how often in a row it was cancelled for taking long; for `retry`, how often it failed
    bool has_more = false;      // it goes on without waiting for its schedule
    bool is_unfinished = false; // the target has kept a shipment waiting, and none has succeeded since

    // Notes a setback, after which the pause doubles from `first_pause`.
    void set_back(TimestampTz now, int64 first_pause);
    bool must_wait(TimestampTz now) const;
};

class Timetable {
public:
    Turn turn_of(Chore chore) const;
    void update(Chore chore, FunctionRef<void(Turn&)> change);

private:
    struct Note {
        TimestampTz written_at;
        Turn turn;
    };

    Note latest(Chore chore) const;

    Map<Chore, Note> own_; // shared memory has room only for the latest notes
};

} // namespace cdc::control
