// What the audit log and a diff say of one key, before it becomes jsonb.
#pragma once

#include "capture/change_table.hpp"
#include "pg/memory.hpp"

namespace cdc::store::audit {

struct RowState {
    capture::Image image = {};
    TimestampTz known_at = 0; // its NULLs are true ones if their columns' gaps had ended before this: see gaps.hpp
    bool outlasts = false;    // the row still had these values after that instant

    TimestampTz held_until() const { return known_at + (outlasts ? 1 : 0); }
    explicit operator bool() const { return static_cast<bool>(image); }
};

struct Entry {
    char operation = 0;          // I, U or D
    RowState before = {};        // absent for an insert, and for an update whose earlier version has expired
    RowState after = {};         // absent for a delete
    NullableDatum mask{0, true}; // of an update
    bool is_compared = false;    // the mask comes from a comparison of two rows, and not from a statement
    TimestampTz time = 0;        // this and the following are for the log only
    Lsn lsn = no_lsn;            // no_lsn for what was imported
    int32 sequence = 0;          // the place in the transaction
    NullableDatum login{0, true};
    NullableDatum actor{0, true};
};

// An entry, and whatever the visitor allocates, last until the visitor returns.
using EntryVisitor = FunctionRef<void(const Entry&)>;

// The stored columns of a row that has them from position `first` on. The values stay the row's.
capture::Image image_in(const catalog::Instance& instance, const pg::Row& row, int first);

// Whether a stored column has been dropped from the source, or holds the misfits of a column that has.
bool is_gone(const catalog::Instance& instance, const catalog::StoredColumn& column);

// Makes an update of a delete and the insert that continues it.
class UpdateJoiner {
public:
    UpdateJoiner(const catalog::Instance& instance, EntryVisitor visit) : instance_(instance), visit_(visit) {}

    // The delete that waits for the next entry; null if there is none.
    const Entry* held() const { return held_ ? &*held_ : nullptr; }

    void add(Entry entry, bool continues_held);
    void finish();

private:
    const catalog::Instance& instance_;
    EntryVisitor visit_;
    pg::Scratch memory_;
    std::optional<Entry> held_;
};

} // namespace cdc::store::audit
