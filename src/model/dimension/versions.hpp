// The rows of a dimension: one for each period during which a business key has the same type 2 attributes.
#pragma once

#include "model/base/kept_versions.hpp"
#include "model/kind/rules.hpp"

namespace cdc::model {

enum class Scd {
    type0,
    type1,
    type2,
    type3,
    type6,
    other, // the kind sets it once the rows are made
};

struct Attribute {
    Field field;
    Scd scd = Scd::type2;
    bool is_journaled = false;
    TimestampTz unknown_until = DT_NOBEGIN; // a NULL may stand for a value that the store lacks
};

// The end_date of an open version.
Cell open_end_of(const Definition& definition);

class Versions : public Rules {
public:
    View current_view(const QualifiedName& table) const;
    RowsNeeded needed(const Timeline& timeline) override;
    bool can_continue(const Timeline& timeline, const Rows& stored) override;
    bool overwrites_older(const Rows& stored, const Rows& wanted) const override;
    void overwrite_older(Cells row, const Rows& wanted) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;

protected:
    Versions(const catalog::Object& model, const Definition& definition, const Fields& key,
             Vector<Attribute> attributes);
    ~Versions() = default;

    // The stored rows that are older than `since`, and those that the states make. A state's values start with the key
    // and the attributes.
    Rows versions(Vector<State> states, TimestampTz since, const Rows& stored) const;

    // The states that stored rows were made from, as far as those tell. Of two at one instant, the later holds.
    Vector<State> states_behind(const Rows& stored) const;

    std::size_t column_of_attribute(std::size_t attribute) const {
        return first_value_ + layout.key.size() + attribute;
    }

    TimestampTz end_of(Cells row) const { return is_open(row) ? DT_NOEND : time_of(row[end_date_]); }

    // The last instant at which a row began or ended.
    TimestampTz last_boundary(const Rows& rows) const;

    // Whether the next version gets its number without a count of the older rows.
    bool can_number_after(const Rows& stored) const;

    // Whether the overwritten columns can be found when a state takes the place of the key's last one.
    bool can_replace_last_state(const State& state, const Rows& stored) const;

    bool uses_commit_time = true;

private:
    bool is_open(Cells row) const;
    bool is_adopted(Cells row) const;
    bool is_inferred(Cells row) const;
    bool learns_first_value(std::size_t attribute, Cells row, const State& state) const;
    bool continues(Cells row, const State& state) const;
    void clear_values(const Erasure& erasure, Cells row, bool is_taken) const;
    void keep_first_key(Cells first, const Rows& rows) const;
    void keep_after_adopted(Vector<State>& states, Cells last) const;
    Cells add_version(Rows& rows, const State& state) const;
    void set_end(Cells row, Cell end, Cell status) const;
    void overwrite(std::size_t attribute, const Vector<State>& states, const Rows& stored, const Rows& rows) const;

    Vector<Attribute> attributes_;
    Columns companions_;  // for each attribute: its previous_ or current_ column
    Columns overwritten_; // those that have one value in all rows of a key
    std::size_t first_value_ = 0;
    std::size_t end_date_ = 0;
    std::size_t is_current_ = 0;
    std::size_t version_ = 0;
    std::size_t record_status_ = 0;
    Cell open_end_;
    KeptVersions kept_versions_;
    Cell ok_{};
    Cell updated_{};
    Cell deleted_{};
    Cell inferred_{};
    int64 last_adopted_key_ = 0;
    TimestampTz adopted_at_ = DT_NOBEGIN;
};

} // namespace cdc::model
