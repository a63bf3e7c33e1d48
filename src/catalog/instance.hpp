// A capture instance: one captured table, its stored columns and its generated relations.
//
// A definition changes only under locks that keep out the source's writers and the store's readers, so it is read
// without a snapshot and always matches the relations as they now are.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// The default way to capture; store/schema/method.hpp has them all.
inline constexpr const char* trigger_capture = "trigger";

// The way in which a transform's store is filled: see store/derived/derived_store.hpp.
inline constexpr const char* transform_capture = "transform";

// The generated relations that hold or serve rows; the views have roles too, in store/views/objects.hpp.
namespace role {
inline constexpr const char* changes = "changes";
inline constexpr const char* prior = "prior";
inline constexpr const char* pending = "pending";
inline constexpr const char* log = "log";
} // namespace role

struct StoredColumn {
    String name;
    int ordinal = 0;      // from 1, without gaps, for ever: its bit in a mask
    int key_position = 0; // from 1; 0 outside the key
    bool ignored = false; // a change to it alone makes no version
    bool dropped = false; // gone from the source, kept in history

    // A dropped column that a retyping has added keeps old values of another, whose ordinal one of these gives.
    int original_of = 0; // all values, as they were before a conversion that can't be reversed
    int misfit_of = 0;   // only the values that have no form in the new type

    // From the change table. Not saved.
    pg::ColumnType type = {};
    int16 length = 0;
    bool by_value = false;

    // Only a transform's key can have NULLs. From the current table, and not saved either.
    bool null_is_value = false;

    pg::Column column() const { return {.name = name, .type = type, .null_is_value = null_is_value}; }
};

struct Instance {
    ObjectId id = 0;
    String capture = trigger_capture;
    bool enabled = true;
    Lsn start_lsn = no_lsn; // of the enabling transaction, once that commits
    bool captures_new_columns = true;
    bool deferrable_key = false; // two rows can share a key for a while
    Strings excluded_columns;
    Vector<StoredColumn> columns; // columns[i].ordinal is i + 1

    Oid source = InvalidOid; // invalid once it is dropped
    Oid change_table = InvalidOid;
    Oid current_table = InvalidOid;
    Oid prior_table = InvalidOid;   // invalid if no history is kept
    Oid pending_table = InvalidOid; // foreign: the unapplied versions
    Oid log_table = InvalidOid;     // foreign: the retained changes, in order

    Oid owner() const { return pg::owner_of(current_table); }
    bool keeps_history() const { return prior_table != InvalidOid; }
    bool is_derived() const { return capture == transform_capture; }
    const StoredColumn* find_column(StringView name) const; // not a dropped one
    Vector<int> key_indexes() const;                        // into `columns`, in key order
    Vector<pg::Column> key() const;
    Strings key_names() const;
    Strings live_names() const; // without the dropped
    Strings all_names() const;
    Vector<pg::Column> all_columns() const;
};

std::optional<Instance> find_instance(ObjectId id);
Instance get_instance(ObjectId id);

// What scheduling needs of an instance. Reading it neither locks the store nor depends on its being sound.
struct InstanceState {
    String capture = trigger_capture;
    bool enabled = false;
    Lsn start_lsn = no_lsn;
};

// That of a disabled one, if there is no such instance.
InstanceState instance_state(ObjectId id);

// Whether an instance is enabled and captured by triggers. It runs no statement, and locks nothing of the store.
bool uses_triggers(ObjectId id);

// Saves all but the relations, and makes every backend forget what it has cached of the instance.
void save_instance(const Instance& instance);

// Sets start_lsn, as the enabling transaction commits.
void set_start_lsn(ObjectId id, Lsn lsn);

// Notes that rows changed without a trigger firing. It never waits, and may be called from a trigger.
void mark_stale(ObjectId id, StringView reason);
bool has_stale_mark(ObjectId id, StringView reason);

// The earliest of an instance's stale marks.
struct Staleness {
    TimestampTz since;
    String reason;
};
std::optional<Staleness> staleness(ObjectId id, Snapshot snapshot);

inline bool is_stale(ObjectId id, Snapshot snapshot) {
    return staleness(id, snapshot).has_value();
}

// Why each stale instance is.
Map<ObjectId, String> stale_instances();

// Removes the marks that a snapshot sees.
void clear_stale_marks(ObjectId id, Snapshot snapshot);

} // namespace cdc::catalog
