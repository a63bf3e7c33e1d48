// Which business keys a change affects.
#pragma once

#include "model/input/keying.hpp"

namespace cdc::model {

// Queries for the keys of an input that changes to its source and to its lookups affect: each has the columns of `k`,
// and hdr__since. A key may come more than once.
std::optional<Sql> keys_changed(const Keying& keying, const Projection& input, const Extent& extent);
Vector<Sql> keys_affected_by_lookups(const Keying& keying, const Projection& input, const Extent& extent);

// The keys that some versions of one lookup, counted from 1, affect. `changed` is a FROM list as changed_rows() makes.
Sql keys_affected_by_rows(const Keying& keying, const Projection& input, std::size_t lookup, const Extent& extent,
                          const Sql& changed);

// Queries for the rows of an input's source that the changes affect: each has the row key, and hdr__since.
Vector<Sql> rows_affected(const Projection& input, const Extent& extent);

// Those of an origin's changes in which a row came, went, or got another value in one of some columns.
Sql changes_in_columns(const Origin& origin, const Extent& extent, const Sql& changes, const Strings& columns);

// The changes to the table of a lookup, counted from 1, in the columns that the input reads. Nothing if it has none.
std::optional<Sql> changes_to_lookup(const Projection& input, std::size_t lookup, const Extent& extent);

// The business keys that a model's table has.
struct HeldKeys {
    Sql query;
    Fields columns; // one for each of the keying's
};

// The held keys that contain the key of a forgotten row, and so were that row's, however long ago.
Sql keys_once_held(const Keying& keying, const Projection& input, const Extent& extent, const HeldKeys& held);

// A FROM list with each changed row `c` of an origin, and its versions `s` from just before its first change on.
Sql changed_rows(const Origin& origin, const Extent& extent, const Sql& changes);

// A FROM item with each changed row `c` once.
Sql distinct_changes(const Origin& origin, const Sql& changes);

// The condition for those versions `s` of a row `c` that end after an instant.
Sql is_version_of_changed_row(const Origin& origin, const Sql& after);

// Makes the indexes that lead from a source row to its looked-up rows, and from a looked-up row back.
void index_lookups(const Projection& input);

} // namespace cdc::model
