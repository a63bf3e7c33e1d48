// Apply's part in sharing large values: see store/schema/shared_values.hpp.
#pragma once

#include "store/read/fold.hpp"
#include "store/schema/shared_values.hpp"

namespace cdc::store {

// Hears of each key's transactions in order: first of the values that its changes have omitted, then of the step that
// it makes. The tables that it writes are opened as they are needed, so it must finish before the store's other
// writers.
class RunWriter {
public:
    RunWriter(const catalog::Instance& instance, Snapshot snapshot);
    ~RunWriter();
    RunWriter(const RunWriter&) = delete;
    RunWriter& operator=(const RunWriter&) = delete;

    // Whether a run now has the value, so that the change can stay without it.
    bool take(const Omission& omission);

    void follow(const Step& step);

    // The columns that runs have of the version which the last step closed.
    const Vector<int>& taken() const { return taken_; }

    void finish();

private:
    struct Column;

    bool may_share(const catalog::StoredColumn& column) const;
    Column* column_for(int index, bool is_worth_sharing);
    Column* add(const SharedColumn& shared);
    void move_to(Column& column, const capture::Image& key);
    bool extend(Column& column, const capture::Image& key, TimestampTz time, bool for_version);
    void close(Column& column, const capture::Image& key, NullableDatum value);

    const catalog::Instance& instance_;
    Snapshot snapshot_;
    KeyComparer keys_;
    MemoryContext memory_ = CurrentMemoryContext;
    Vector<int> candidates_; // the columns that can have large values
    Vector<Column*> columns_;
    Vector<int> taken_;
    bool may_begin_ = true; // to share another column
};

// Has logical decoding know the current table's rows by their key. It would otherwise be sent the whole old row with
// each update, large values included. Does nothing for a table that shares no values, or while it is in use.
void identify_by_key(const catalog::Instance& instance);

} // namespace cdc::store
