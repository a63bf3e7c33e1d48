// SQL for the values that the version `d` of a dimension has on an axis, and for whether they are in a slice.
#pragma once

#include "cube/definition/axis.hpp"

namespace cdc::cube {

// The type that the values of a dimension's column have as coordinates.
Oid coordinate_type(const Dimension& dimension, const String& column);

// A member of a hierarchy of levels as text: its values from the top, joined by slashes.
Sql level_member(const Dimension& dimension, const Hierarchy& hierarchy, const Vector<Sql>& values, const Sql& depth);

// The inverse of level_member().
Strings level_values(const Hierarchy& hierarchy, const String& member);

// A column, in its coordinate_type().
Sql coordinate_of(const Dimension& dimension, const String& column);

// Whether a value is in a slice, compared as this type.
Sql matches(const Sql& value, const Slice& slice, Oid type);

Sql matches_column(const Dimension& dimension, const Slice& slice);

// `depth` is that of the cell's member, if the hierarchy is an axis too: a slice shows no member above its own.
Sql matches_levels(const Dimension& dimension, const Slice& slice, const Sql& depth);

// Whether the business key is in a range. A key of several columns is compared column by column.
Sql is_key_in(const Dimension& dimension, const Range& range);

} // namespace cdc::cube
