// A sweep is long work on a store that goes through the keys in order, a piece in each transaction. Its position is
// saved with each piece's rows, so any process can go on with it, whatever has happened to the last one.
#pragma once

#include "store/schema/key_order.hpp"
#include "store/schema/marks.hpp"

namespace cdc::store {

// A worker commits after each piece. A user's call is one transaction, so it does all that is left.
enum class Pace { one_piece, at_once };

// Whether an instance's first load and comparisons can be cut into pieces. That takes a change log, which makes up for
// what happens between them, and an index that leads through the source's keys.
bool works_in_pieces(const catalog::Instance& instance);

// Keeps the planner from reading a whole table for one piece, whatever its statistics say.
void plan_for_pieces(const pg::LocalSettings& settings);

// The order in which an index leads through a mark's keys: in the source for a partition that has come, and in the
// current table for one that has gone.
KeyOrder order_for(const catalog::Instance& instance, const Mark& mark);

class Sweep {
public:
    static constexpr const char* load = "load";
    static constexpr const char* comparison = "comparison";
    static constexpr const char* forgetting = "forgetting";

    // Goes on with the saved sweep of a kind, if there is one, and starts the clock of a piece. The caller holds the
    // instance's lock, and the current table has its index.
    Sweep(const catalog::Instance& instance, const char* kind);

    static bool exists(ObjectId instance, const char* kind);
    static void remove(ObjectId instance, const char* kind);

    // Work that a piece has whatever its size, such as planning for many partitions, ends here.
    void begin_rows();
    bool is_time_up() const { return GetCurrentTimestamp() >= rows_began_ + budget_; }

    // Sizes the next piece by the time that this one has taken for some rows.
    void pace_by(int64 rows);
    void save() const;

    bool is_new = true;
    Strings last_key;   // the keys up to this one are done; empty at the start
    Lsn noted = no_lsn; // a load has made up for the changes up to here
    int64 rows_done = 0;
    double rows_expected = 0;
    int64 piece_rows = 1000;

private:
    ObjectId instance_;
    const char* kind_;
    int64 stamp_;
    TimestampTz rows_began_ = GetCurrentTimestamp();
    int64 budget_;
};

// For a change after which a saved key may stand for another one, or have another place in the order.
void forget_key_texts(ObjectId instance);

struct SweepProgress {
    double done; // from 0 to 1
    String description;
};

// Nothing unless a sweep is under way. It locks nothing of the instance.
std::optional<SweepProgress> sweep_progress(ObjectId instance, Snapshot snapshot);

} // namespace cdc::store
