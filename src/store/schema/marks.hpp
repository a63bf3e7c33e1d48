// What an instance's stale marks ask for. One that a partition has left names that partition's keys, so that mending
// costs as much as the partition; any other asks for a comparison of the whole table.
#pragma once

#include "store/schema/partition_scope.hpp"

namespace cdc::store {

inline constexpr const char* on_partition_drop = "on_partition_drop";

// As cdc.stale_marks.cause has it.
enum class MarkCause : char { other = 0, attached = 'a', removed = 'r', to_forget = 'f' };

struct Mark {
    MarkCause cause = MarkCause::other;
    PartitionScope scope = {};
    Lsn lsn = no_lsn; // of the transaction that removed a partition which is to be forgotten
};

// The value that an instance's options keep for on_partition_drop, which is none for the default. Refuses a bad one.
std::optional<String> partition_drop_option(const String& value, const String& capture);
bool forgets_partitions(ObjectId instance);

// Makes an instance stale for the rows of one partition.
void mark_attached(const catalog::Instance& instance, Oid partition);
void mark_removed(const catalog::Instance& instance, Oid partition, const char* reason);

// The marks that a comparison mends, each scope once. If one is about the whole table, it stands for all.
Vector<Mark> marks_to_compare(ObjectId instance);

// A comparison takes the marks that it will mend before its first snapshot, since later marks may be about rows that it
// has passed. Taking a mark of the whole table takes every mark that a comparison mends.
void take_marks(ObjectId instance, const Mark& mark);
std::optional<Mark> taken_mark(ObjectId instance);
void return_marks(ObjectId instance);
void clear_taken_marks(ObjectId instance);

// Oldest first.
Vector<Mark> marks_to_forget(ObjectId instance);
void clear_mark_to_forget(ObjectId instance, const Mark& mark);

// Clears all marks but those of partitions to forget.
void clear_marks_to_compare(ObjectId instance);

// Makes each partition's mark cover all keys, after a change that may have given its bounds another meaning.
void widen_marks(ObjectId instance);

// A scope as it is, or else all keys if it names something that has been renamed or dropped since. Locks the source's
// partitions that may have such keys. Runs as the current user.
PartitionScope lock_scope(const catalog::Instance& instance, const PartitionScope& scope);

// The LSN of the last removal of a partition whose rows the store has forgotten; no_lsn if there is none.
Lsn forgotten_through(ObjectId instance);
void note_forgotten(ObjectId instance, Lsn through);

} // namespace cdc::store
