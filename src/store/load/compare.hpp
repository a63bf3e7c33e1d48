// Finding the difference between a source and its store, and recording it as changes. This is the one repair for all
// that no trigger sees.
#pragma once

#include "capture/change_table.hpp"
#include "store/load/sweep.hpp"

namespace cdc::store {

struct Mismatch {
    capture::Image stored; // absent if the store lacks the key
    capture::Image actual; // absent if the source lacks it
    bool is_duplicate;     // the source has the key more than once
};

// Visits each key on which the source and the live rows differ, by the active snapshot. Runs as the current user.
void find_mismatches(const catalog::Instance& instance, FunctionRef<void(const Mismatch&)> visit);

// Whether there is any such key, as the owner sees it now.
bool differs_from_source(const catalog::Instance& instance);

// When the recorded changes take their LSN. Under triggers it is always at once, since writers go on meanwhile.
enum class Stamp { at_commit, at_once };

// Records the difference and clears the stale marks, unless a trigger is still off. Refuses to delete more than a share
// of over 100 rows. The caller holds the instance's lock. Returns the number of changes, or nothing if
// obstacle_to_comparing() has arisen.
std::optional<int64> record_difference(const catalog::Instance& stored, double max_deleted, Stamp stamp);

// Goes on with the comparison that has taken a mark, under triggers, and clears the taken marks at its end. Each piece
// has an LSN of its own. Returns false if obstacle_to_comparing() has arisen.
bool compare_piece(const catalog::Instance& stored, Mark mark, Pace pace);

// Why the difference can't be recorded in this transaction; empty if it can.
String obstacle_to_comparing(const catalog::Instance& instance, Stamp stamp);

// The guard against a mass delete.
void check_deleted_share(const String& table, int64 deleted, int64 rows, double max_deleted);

} // namespace cdc::store
