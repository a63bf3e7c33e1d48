// The table <name>_holders of a link whose driving key can have several source rows at a time.
//
// It says how many live source rows have each relationship. So the number of displaced rows follows from the rows that
// changed, however many others share their driving key.
#pragma once

#include "model/base/definition.hpp"
#include "model/kind/rules.hpp"

namespace cdc::model {

// The link keys of the rows of a driving key that were open after the last pass, and that are open now.
struct OpenTies {
    std::optional<Cell> before = {};
    std::optional<Cell> now = {};
};

// The link keys that a timeline has.
Vector<Cell> ties_in(const Timeline& timeline);

class Holders final : public Rules {
public:
    // `open_ties` is read for each key. The counts aren't verified once a source has forgotten a partition.
    Holders(const catalog::Object& model, const Layout& link, const OpenTies& open_ties, bool has_forgotten_rows);

    void open(const Extent& extent) override;
    RowsNeeded needed(const Timeline& timeline) override;
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;

    // Notes how many source rows have a relationship other than the open one of their driving key, after a pass.
    void note_displaced(ModelState& state) const;

private:
    int64 displaced_among(const Rows& rows, const std::optional<Cell>& open) const;

    const OpenTies& open_ties_;
    bool has_forgotten_rows_;
    bool keeps_counts_ = false;
    std::size_t count_ = 0;
    bool counts_all_ = false;
    int64 displaced_ = 0; // unless it counts all, how many more than before
};

} // namespace cdc::model
