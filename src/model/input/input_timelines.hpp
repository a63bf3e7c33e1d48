// The timelines that a model's inputs give.
#pragma once

#include "model/input/timeline_source.hpp"
#include "model/input/affected_keys.hpp"
#include "model/input/span_query.hpp"

namespace cdc::model {

// The inputs of a definition that differ from each other.
Vector<Projection*> projections_of(const catalog::Object& model, const Definition& definition,
                                   const WantedTypes& wanted = {});

class InputTimelines : public TimelineSource {
public:
    InputTimelines(Vector<Projection*> projections, Keying key_rules)
        : inputs(std::move(projections)), keying(std::move(key_rules)) {}

    const Vector<Projection*> inputs;
    Keying keying;
    bool needs_only_presence = false; // nothing matters but whether some row holds a key, and which did first

    // A timeline has whole versions of the only input, for the rules to project. Their values are the key's and then
    // the input's source fields.
    bool defers_projection = false;

    Strings placing_values; // those that rows are known by, beside the business key

    // Whether an extent takes away the business keys or the times that a row has given through an input, and not
    // just values.
    bool forgets_keys(const Projection& input, const Extent& extent) const;

    // Whether some of the model's rows may be beyond recomputing, or adopted.
    bool may_have_older_rows() const;

    // What the timeline of a changed key has. Rules that can't go on from an abridged one get it in full.
    bool reads_all_history = false;        // in full; abridged, it starts at the first change
    bool starts_before_change = false;     // and so shows what held until then
    bool abridges_to_changed_rows = false; // of the many that may hold a key
    bool reads_rows_in_full = false;       // each of those with all its history
    bool needs_one_standing_row = false;   // of the others: any for presence, and else the one that changed last

    // The fields of a span's values, and the place of one of the first input's among them.
    Fields fields() const;
    std::size_t place_of(StringView value_name) const;

    bool abridges() const override { return reads_all_history || abridges_to_changed_rows; }
    bool read_in_full(Timeline& timeline) override;
    bool extend(Timeline& timeline) override;

    Fields stored_key() const override;
    String display_key(const Timeline& timeline) const override;
    TimestampTz history_from() const override;
    TimestampTz unknown_until() const override;
    Lsn forgotten_through() const override;
    bool may_keep_traces_of(ObjectId table) const override;
    bool can_have_problems() const override { return true; }
    bool can_fail() const override;
    Strings read_types() const override;
    double expected_keys() const override;
    void index_sources() const override;

protected:
    // Queries for the keys to recompute, as affected_keys.hpp has them.
    virtual Vector<Sql> changed_keys(const Extent& extent) const;

    virtual Vector<Sql> keys_behind_lookups(const Projection& input, const Extent& extent) const {
        return keys_affected_by_lookups(keying, input, extent);
    }

    virtual HeldKeys held_keys(const Sql& stored_keys) const { return {stored_keys, stored_key()}; }

    std::optional<Sql> query(const Extent& extent, const Sql& stored_keys, OnError on_error) override;
    void add(Timeline& timeline, TimestampTz from, const pg::Row& row, int first) override;
    bool pass_over_forgotten(Timeline& timeline) const override;

    void begin(Timeline& timeline, const pg::Row& row, int first) const override;
    void complete(Timeline& timeline) const override;

    TimestampTz start_of(const Extent& extent) const;
    SpanQuery spans(const Extent& extent, bool with_all_history = false) const;

private:
    Vector<const Origin*> origins() const;
    SpanQuery narrowed_spans(const Extent& extent, const Vector<Sql>& keys, const Sql& stored_keys) const;
    Vector<Sql> forgotten_keys(const Extent& extent, const Sql& stored_keys) const;

    TimestampTz settled_until(const Extent& extent) const;
    void probe(const pg::PreparedQuery*& query, FunctionRef<Sql()> text, Timeline& timeline,
               FunctionRef<bool()> is_enough);

    // What the abridged timelines of the current pass need in order to be extended.
    struct Pass {
        Extent extent;
        TimestampTz start;
        TimestampTz settled_until;
        MemoryContext memory;
        const pg::PreparedQuery* whole_key = nullptr;
        const pg::PreparedQuery* standing_rows = nullptr;
    };
    Pass* pass_ = nullptr;

    Fields group_fields_;
    Fields key_fields_;
    Vector<int> input_offsets_;
    Lsn kept_through_ = no_lsn; // in a pass that reads whole histories, where rows may be of forgotten partitions
    bool has_row_keys_ = false; // no two source rows ever have the same key
};

} // namespace cdc::model
