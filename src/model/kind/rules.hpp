// What sets one kind of model apart from another: its tables, the timelines that it reads, and the rows that they make.
// All of these live as long as the current memory context.
#pragma once

#include "model/base/erasure.hpp"
#include "model/input/timeline_source.hpp"

namespace cdc::model {

class InputTimelines;

// Which of a key's stored rows the rules look at.
struct RowsNeeded {
    TimestampTz from =
        DT_NOBEGIN; // and those of the last time before it; or all that last until then, if they have an end
    std::optional<Vector<Cell>> ties = {}; // in a table without a time: only the rows with one of these
};

// The rules of one table.
class Rules {
public:
    Layout layout;

    virtual RowsNeeded needed(const Timeline& timeline) {
        return {layout.reads_all_rows ? DT_NOBEGIN : timeline.since};
    }

    // Whether an abridged timeline tells how the stored rows go on. A stage's tables are asked in their order.
    virtual bool can_continue(const Timeline& /*timeline*/, const Rows& /*stored*/) { return true; }

    // Called for each of a stage's tables in their order, before any of them is asked for its rows.
    virtual void prepare(Timeline& /*timeline*/, const Rows& /*stored*/) {}

    // The rows that should replace `stored`.
    virtual Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) = 0;

    // Asked after rows() if the key has older rows than were needed: whether the older rows take values from the wanted
    // rows. If they do, overwrite_older() is called for each of them.
    virtual bool overwrites_older(const Rows& /*stored*/, const Rows& /*wanted*/) const { return false; }
    virtual void overwrite_older(Cells /*row*/, const Rows& /*wanted*/) {}

    // All of a key's stored rows, without what they have from a forgotten row.
    virtual Rows without(const Erasure& /*erasure*/, const Rows& stored) { return stored; }

    // Around each pass.
    virtual void open(const Extent& /*extent*/) {}
    virtual void close() {}

protected:
    ~Rules() = default;
};

// Tables that have the same key, and are written in one pass.
struct Stage {
    TimelineSource* timelines;
    Vector<Rules*> tables;
};

struct View {
    const char* role; // and the suffix of its name
    Sql query;
    String comment;
};

// What a kind makes of a definition.
class Design {
public:
    Vector<Stage> stages;

    // The first stage's timelines, in a kind that keeps the history of business keys.
    InputTimelines* sources = nullptr;

    // Like `sources`, but a fact always has them too.
    virtual InputTimelines* input_timelines() const { return sources; }

    // Among a span's values, its business time or its tie, where that says which row of its key it makes.
    std::optional<std::size_t> traced_value;

    // Its part of the model's basis: see basis.hpp.
    virtual Strings basis() const { return {}; }

    // Gives the stored rows their hashes again. Returns whether keys have changed.
    virtual bool rehash() const { return false; }

    // Before the tables take new types, merges the rows that a unique index would then refuse. Returns whether keys
    // have changed.
    virtual bool merge_for_new_types() const { return false; }

    // Asked once the tables exist.
    virtual Vector<View> views() const { return {}; }

    // Notes in a definition's state what the stages have found. True if the tables need more columns for it, and the
    // same keys another pass.
    virtual bool learn(ModelState& /*state*/) const { return false; }

protected:
    ~Design() = default;
};

} // namespace cdc::model
