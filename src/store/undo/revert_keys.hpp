// Following rows through changes of their keys, so that an UPDATE can put each back.
//
// A key change is stored as a delete and an insert, and the delete has a flag that says so. Where version 0.1.0 stored
// the two, they are one row if one command wrote one straight after the other. Where a dump has lost the commands, or
// only the history is left, they are one row if all their other values are equal.
//
// Where cdc_forget or a forgotten partition takes one half of a key change, the other is marked. A delete then ends its
// row. An insert has lost its origin: its change row gets the flag of a key change, and its version gets a mask, which
// no other insert has.
#pragma once

#include "capture/change_table.hpp"
#include "capture/commit_log.hpp"
#include "store/undo/revert.hpp"
#include "store/undo/revert_plan.hpp"

namespace cdc::store::revert {

// Whether the key has a column that an INSERT can set and an UPDATE can't, so that no row has changed its key.
bool has_fixed_key(const catalog::Instance& instance);

// revert_keys.cpp reads and pairs the events, revert_moves.cpp traces rows, and key_marks.cpp marks halves.
class KeyEvents {
public:
    // Reads the inserts and deletes of a range of transactions; one that is open-ended takes in this transaction.
    // Of those that have expired, it takes the ones after `since`. It keeps none if no key has changed.
    KeyEvents(const catalog::Instance& instance, capture::Range range, TimestampTz since = DT_NOBEGIN);

    // Reads those of some applied transactions from the history, which must be kept.
    KeyEvents(const catalog::Instance& instance, const Set<Lsn>& expired);

    // The key of each, among other columns.
    const pg::RowStore& rows() const { return rows_; }

    // Fills `moves`, which has move_columns(). `states` has each key of rows() that is there or is wanted.
    void find_moves(const pg::RowStore& states, pg::RowStore& moves);

    // After find_moves(): the present key, as text, of a row that the plan would change and whose origin is forgotten.
    std::optional<String> row_without_origin(const Plan& plan) const;

    // Marks the halves of key changes that are left once some keys have gone from the store.
    void mark_other_halves(const LeavingKeys& leaving);

private:
    enum class Fate : uint8 { inserted, deleted, moved, unknown };
    static constexpr int32 nowhere = -1;

    struct Event {
        Lsn lsn;
        uint64 values;        // a hash of those outside the key, where a guess may need it
        int32 sequence;       // 0 in the history
        int32 next;           // the row's next event
        CommandId command;    // from the change row's header
        TransactionId writer; // the same; invalid if the row has been rewritten
        Fate fate;
        bool lacks_origin = false;
        int16 flags = 0;             // of the change row
        ItemPointerData change = {}; // invalid in the history
    };

    void read_changes(capture::Range range);
    void read_history(const Sql& is_wanted); // a condition on hdr__lsn
    void add(Event event, const capture::Image& image, bool may_guess);
    void pair_deletes_with_inserts();
    int32 last_event(int32 event) const;
    void mark_versions(const pg::RowStore& inserts) const;
    bool is_one_row(const Event& removal, const Event& insertion) const;

    const catalog::Instance& instance_;
    const Vector<int> key_;
    pg::RowStore rows_;
    Vector<Event> events_;
    bool has_moves_ = false; // whole, or without an origin
};

} // namespace cdc::store::revert
