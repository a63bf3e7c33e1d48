// Erasing the past values that one key has had in some columns.
//
// A row that still exists keeps its open version, and so do the changes from that version's commit on, as far as they
// have the same values: a consumer that has yet to read them must arrive at the row that the source has.
#pragma once

#include "store/erase/named.hpp"
#include "store/read/preceding_row.hpp"

namespace cdc::store {

// The caller holds the instance's lock, and has applied it. The instance and the key outlive this.
class ValueErasure {
public:
    // Finds what is to go. An error if a change to one of the columns is not applied.
    ValueErasure(const catalog::Instance& instance, const NamedKey& key, Set<int> indexes);

    // The start and the LSN of the version that keeps its values; infinity and last_lsn if none does.
    TimestampTz kept_from() const { return kept_ ? kept_->from() : DT_NOEND; }
    Lsn kept_lsn() const { return kept_ ? DatumGetInt64((*kept_)[Header::lsn].value) : last_lsn; }

    // Of the last change that loses a value; no_lsn if none does.
    Lsn last_change() const;

    // The columns in which the row has a value that its last change did not bring.
    Strings unchanged_columns() const;

    // Records the erasure, after which models take the values for unknown: see store/schema/erasures.hpp.
    void note() const;

    // Returns the number of versions and changes that have lost a value.
    int64 blank() const;

private:
    struct Blanking {
        Lsn lsn;
        ItemPointerData row;
        Vector<Completion> values;
    };

    void find_changes(Lsn applied, Snapshot snapshot);
    [[noreturn]] void fail_for_unapplied() const;

    const catalog::Instance& instance_;
    const NamedKey& key_;
    Set<int> indexes_;
    std::optional<Version> kept_;
    std::optional<TimestampTz> until_; // nothing if the store has no trace of the key
    Vector<Blanking> changes_;
};

} // namespace cdc::store
