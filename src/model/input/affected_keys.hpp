// Which business keys a change affects.
#pragma once

#include "model/input/keying.hpp"

namespace cdc::model {

// Queries for the keys of an input that changes to its source and to its lookups affect: each has the columns of `k`,
// and hdr__since. A key may come more than once.
std::optional<Sql> keys_changed(const Keying& keying, const Projection& input, const Extent& extent);
Vector<Sql> keys_affected_by_lookups(const Keying& keying, const Projection& input, const Extent& extent);

// The business keys that a model's table has.
struct HeldKeys {
    Sql query;
    Fields columns; // one for each of the keying's
};

// Those of them that contain the key of a forgotten row, and so were that row's, however long ago.
Sql keys_once_held(const Keying& keying, const Projection& input, const Extent& extent, const HeldKeys& held);

// A FROM list with each changed row `c` of an origin, and its versions `s` from just before its first change on.
Sql changed_rows(const Origin& origin, const Extent& extent, const Sql& changes);

// Those versions alone, for a row `c`.
Sql changed_versions(const Origin& origin, const Extent& extent);

// The indexes that lookups need, there and back.
void index_lookups(const Projection& input);

} // namespace cdc::model
