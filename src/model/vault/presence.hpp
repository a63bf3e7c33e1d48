// The two tables of a hub or link: when each key was first seen, and when it came and went.
#pragma once

#include "model/vault/vault_timelines.hpp"

namespace cdc::model {

// Makes the rows that a hub or link has now outlast the input that they came from.
void keep_sightings(const catalog::Object& model, Definition& definition);

class PresenceRules : public Rules {
public:
    void open(const Extent& extent) override { kept_until_ = extent.forgets_in == 0 ? noted_ : DT_NOBEGIN; }

protected:
    explicit PresenceRules(const Definition& definition);
    ~PresenceRules() = default;

    // What the stored rows say of the time before this stands in for lost inputs, except in forgetting.
    TimestampTz kept_until() const { return kept_until_; }

private:
    TimestampTz noted_;
    TimestampTz kept_until_ = DT_NOBEGIN;
};

// The layout's last columns before load_date are the spans' values. With a tie, a key has a row for each value of it,
// which comes first among them.
class Sightings final : public PresenceRules {
public:
    Sightings(const Definition& definition, const VaultTimelines& timelines);

    bool is_folded = false; // one key has many spellings

    // Adds the last columns, and the ghost.
    void finish_layout(const Definition& definition);

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;

    // Whether the last call of without() removed the row that has this tie.
    bool has_erased(const String& tie) const { return contains(*erased_, tie); }

private:
    bool is_referred_to(Cell key) const;

    const VaultTable& table_;
    Vector<Cell> labels_; // of the inputs
    Strings* erased_ = nullptr;
    std::size_t load_date_ = 0;
};

// With a tie, a key has one row of the first table open at a time: the one whose source row changed last.
class Validity final : public PresenceRules {
public:
    Validity(const catalog::Object& model, const Definition& definition, const Sightings& sightings);

    void open(const Extent& extent) override;
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;

    // Notes how many source rows have a relationship other than the open one of their driving key, after a pass.
    void note_displaced(ModelState& state) const;

private:
    std::size_t tie() const { return layout.ties.empty() ? 0 : layout.ties.front(); }
    void add_kept_spans(const Rows& stored, Vector<Span>& spans) const;

    const Sightings& sightings_;
    std::size_t is_deleted_;
    Extent extent_;
    int64 displaced_ = 0; // in a pass over changed keys, how many more than before
};

class PresenceDesign final : public Design {
public:
    PresenceDesign(const Definition& definition, VaultTimelines& timelines, Sightings& sightings);

    Vector<View> views() const override { return timelines_.key.table.views(sightings_.layout.present_names()); }
    bool learn(ModelState& state) const override;
    bool rehash() const override;
    bool merge_for_new_types() const override;

private:
    const VaultTimelines& timelines_;
    const Sightings& sightings_;
    Validity* validity_;
};

} // namespace cdc::model
