// The two tables of a hub or link: when each key was first seen, and when it came and went.
#pragma once

#include "model/vault/vault_timelines.hpp"
#include "model/vault/holders.hpp"
#include "model/vault/loads.hpp"

namespace cdc::model {

// Makes the rows that a hub or link has now outlast the input that they came from.
void keep_sightings(const catalog::Object& model, Definition& definition);

class PresenceRules : public Rules {
public:
    const Loads* loads = nullptr; // if an input has a load_date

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

// The layout's last columns before load_date start the spans' values. With a tie, a key has a row for each value of it,
// which comes first among them.
class Sightings final : public PresenceRules {
public:
    Sightings(const Definition& definition, const VaultTimelines& timelines);

    bool is_folded = false; // one key has many spellings

    // Adds the last columns, and the ghost.
    void finish_layout(const Definition& definition);

    RowsNeeded needed(const Timeline& timeline) override;
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;

    // Whether the last call of without() removed the row that has this tie.
    bool has_erased(const String& tie) const { return contains(*erased_, tie); }

private:
    Cells row_of(Cells key, Cells values, TimestampTz load_date, Cell record_source) const;

    const VaultTimelines& timelines_;
    std::optional<RecordSources> record_sources_;
    Strings* erased_ = nullptr;
    std::size_t load_date_ = 0;
};

// With a tie, a key has one row of the first table open at a time: the one whose source row changed last.
class Validity final : public PresenceRules {
public:
    Validity(const catalog::Object& model, const Definition& definition, const Sightings& sightings);

    RowsNeeded needed(const Timeline& timeline) override;
    bool can_continue(const Timeline& timeline, const Rows& stored) override;
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;

    // Of the key at hand: the first after can_continue() or rows(), and the second after rows().
    const OpenTies& open_ties() const { return open_ties_; }

private:
    std::size_t tie() const { return layout.ties.empty() ? 0 : layout.ties.front(); }
    Cells open_row(const Rows& stored, TimestampTz instant) const;
    std::optional<Span> span_of_open_row(const Timeline& timeline, const Rows& stored) const;
    std::optional<Span> span_of_forgotten_row(const Timeline& timeline, const Rows& stored) const;
    void add_kept_spans(const Rows& stored, Vector<Span>& spans) const;
    void add_spans_of_loads(Vector<Span>& spans) const;

    const Sightings& sightings_;
    std::size_t is_deleted_;
    OpenTies open_ties_;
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
    Holders* holders_ = nullptr;
};

} // namespace cdc::model
