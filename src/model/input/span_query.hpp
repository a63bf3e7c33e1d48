// The queries for the versions of a model's inputs.
//
// The columns of a span are its start, its end, the number of its input, the key's group, the key's values, and then
// the source fields of each input in turn. Inputs whose fields have the same types share those columns.
#pragma once

#include "model/input/keying.hpp"

namespace cdc::model {

// For each input, the first input whose source fields have the same types.
Columns column_owners(const Vector<Projection*>& inputs);

struct SpanQuery {
    const Vector<Projection*>& inputs;
    const Keying& keying;
    const Extent& extent;
    TimestampTz start; // of the retained history
    bool reads_all_history;
    bool starts_before_change; // a changed key is read from the instant before its first change
    bool skips_held_keys;      // that an older row has held throughout
    Columns only_inputs = {};  // if there are any, the other inputs are not read
    Columns owners = column_owners(inputs);

    // These queries have a TimelineSource's headers before each span, and the rows of a key together. `keys` are
    // queries as affected_keys.hpp has them; only the forgotten ones are computed from before the retained history.
    Sql everything(const Sql& stored_keys) const;
    Sql changed(const Vector<Sql>& keys, const Vector<Sql>& forgotten_keys) const;

    // A query that has a row if the inputs that are left out can matter to one of the keys: it is stored, and no older
    // row of the other inputs has held it throughout.
    Sql needs_other_inputs(const Vector<Sql>& keys, const Sql& stored_keys) const;

    // Like changed(), for the changed rows of each key alone. Nothing if there are none.
    std::optional<Sql> changed_rows_only() const;

    // Like changed(), for one key. The parameters are the key's parts, and its timeline's `news_from`.
    Sql one_key() const;

    // Like one_key(), for the rows that have held the key from `news_from` on, the last changed first if `by_age`.
    Sql standing_rows(bool by_age) const;

    // The spans alone, for the first input's versions `s` that meet a condition.
    Sql where(const Sql& condition) const;

private:
    Sql versions(std::size_t input, const Sql& condition) const;
    Sql all_versions(FunctionRef<Sql(const Projection&)> condition) const;
    Sql own_parts() const;
    Vector<Sql> span_columns() const;
    Columns inputs_read() const;
    Sql is_unsettled() const;
    Sql unsettled_keys(const Vector<Sql>& keys, const Vector<Sql>& forgotten_keys) const;
    Sql since() const;
    Sql news_from(const Sql& first_change) const;
    Sql has_key_since(const Projection& input) const;
    Sql key_in_parameters() const;
    Sql with_stored_key(const Sql& keys, const Sql& condition) const;
    Sql select(const Sql& from) const;
    Sql stored_key() const;
};

} // namespace cdc::model
