// Doing one of a worker's chores, or one piece of it, and noting in the timetable when it comes again.
#pragma once

#include "catalog/object.hpp"
#include "control/schedule/timetable.hpp"

namespace cdc::control {

struct ChoreResult {
    bool ends_transaction = false; // it has taken locks that must not last into other work
    bool has_applied = false;      // models may have new work
    bool has_more = false;         // another piece can follow at once
    Vector<Chore> follow_ups = {};
    std::optional<Chore> at_once = {}; // it must be the next transaction's, before other work spoils its chance
};

// Passes over a chore that another worker is doing, or has just done. The errors of its targets are recorded, not
// raised. `before_large_batch` is called if the chore is about to apply so many changes that other work would notice.
ChoreResult do_chore(Chore chore, Timetable& timetable, FunctionRef<void()> before_large_batch);

// When a task is next to be applied, or a table to be compared, by its schedule. The first look starts the count from
// when the object last applied something.
TimestampTz next_apply(const catalog::Object& task, Timetable& timetable, TimestampTz now);
TimestampTz next_comparison(const catalog::Object& table, Timetable& timetable, TimestampTz now);

// Whether a worker is applying a task now.
bool is_task_taken(ObjectId task);

// Whether an object that has failed is still left alone.
bool awaits_retry(ObjectId object, const Timetable& timetable, TimestampTz now);

int64 interval_of(const catalog::Object& task, const char* option);

} // namespace cdc::control
