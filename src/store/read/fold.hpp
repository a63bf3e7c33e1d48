// Turning changes into versions. Apply writes them to the store, and the live views show them.
#pragma once

#include "store/read/change_reader.hpp"
#include "store/schema/version.hpp"

namespace cdc::store {

// What a transaction does to a key's open version.
struct Step {
    capture::Image before; // absent if the key has no version
    capture::Image after;
    TimestampTz time;
    bool closes_version; // and doesn't only overwrite it
    bool deletes;
    bool is_net = false; // of several changes
};

// Hears of each key whose versions change: of its closed versions in order, then of its open one.
struct VersionVisitor {
    // A version, stored or not, that the next one ends at `to`.
    FunctionRef<void(Version& version, TimestampTz to)> close;

    // `stored` is the key's row in the current table; null if it has none.
    FunctionRef<void(Version& version, TupleTableSlot* stored)> leave_open;

    // Called before the step closes a version.
    std::optional<FunctionRef<void(const Step& step)>> follow = {};
};

inline constexpr const char* has_drifted = "a change replaced another row than its store has";

// Plays a reader's changes over the current table as `snapshot` sees it. The versions have no key hash.
// Returns the last LSN at which a change replaced another row than the store has, which shows that rows have changed
// unseen; no_lsn if there is none.
Lsn fold_changes(const catalog::Instance& instance, ChangeReader& reader, Snapshot snapshot,
                 const VersionVisitor& visitor);

} // namespace cdc::store
