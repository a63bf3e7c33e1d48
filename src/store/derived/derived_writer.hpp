// Writing a transform's changes to its store, under the LSNs of its inputs' commits.
//
// Its commit rows count no tables, which tells them from those that the transaction itself wrote.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::store {

// Making one locks the store, which must have its cursor. Images have the store's columns, need last only for the call,
// and are absent where the key has no row. Use add() and finish(), or else announce() and finish_announcing().
class DerivedWriter {
public:
    explicit DerivedWriter(ObjectId store);
    DerivedWriter(const DerivedWriter&) = delete;
    DerivedWriter& operator=(const DerivedWriter&) = delete;
    ~DerivedWriter() = default;

    const catalog::Instance& instance() const { return instance_; }

    // Changes come in any order, at most one for a key and an LSN. Those of one LSN have one time.
    void add(const capture::Image& before, const capture::Image& after, Lsn lsn, TimestampTz time);

    // Turns the changes into versions, and moves the store's cursor. Call it even if there are none. `next_instant` is
    // the first instant that a transform with `every` has yet to evaluate.
    void finish(Lsn through, std::optional<TimestampTz> next_instant = {});

    // Tells the feed how restating has changed a present row, whose versions are written already. Call
    // set_derived_history() first. The changes get an LSN that no reader of the feed has passed, and that is not above
    // that of any later change. They hold the horizon until this transaction ends.
    void announce(const capture::Image& before, const capture::Image& after);
    void finish_announcing();

private:
    struct WrittenRow {
        Lsn lsn;
        BlockNumber page;
        TimestampTz time;
    };

    void continue_commits();
    void choose_announcing_lsn();
    void write_commits();

    catalog::Instance instance_;
    capture::ChangeLayout layout_;
    capture::ChangeWriter writer_;
    capture::TransactionChanges batch_;
    Lsn applied_;
    Set<Lsn> begun_; // the commit rows above the cursor, which restating has written
    Vector<WrittenRow> rows_;
    Lsn announcing_lsn_ = no_lsn;
    bool is_complete_to_announcement_ = false;
};

} // namespace cdc::store
