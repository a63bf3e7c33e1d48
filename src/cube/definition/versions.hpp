// SQL over the rows of a dimension's table, which are versions of its members.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

// A value as text. A source's owner may have given its type a cast, which must not run as the cube's reader.
Sql as_text(const Sql& value, Oid type);

// A window over each member's versions, the latest first.
Sql latest_first(const Dimension& dimension, const Sql& alias);

// A relation with the member_columns() of the latest version of each member.
Sql latest_versions(const Dimension& dimension);

// A FROM list with a row for each version, whose key is counted_key(). `d` is the version that places its facts.
// An attribute of the fact has only the value of the cell `a`, so the list must be joined laterally.
Sql counted_versions(const Dimension& dimension, bool as_is);
Sql counted_key(const Dimension& dimension, bool as_is);

// A version's business key as text; NULL for the unknown member.
Sql member_text(const Dimension& dimension, const Sql& alias);

// An array of the members from a version's root down to its own. A version outside the tree has only its own member.
Sql path_of(const Dimension& dimension, const Hierarchy& tree, const Sql& alias);

// One element of a path, as the text that member_text() gives for that member.
Sql path_element_text(const Dimension& dimension, const Hierarchy& tree, const Sql& element);

// A version's label, in a tree if one is given, or else its business key.
Sql label_of(const Dimension& dimension, const Hierarchy* tree, const Sql& alias);

// The columns that sort versions in the order of a hierarchy, if one is given, and then by business key.
Sql display_order(const Dimension& dimension, const Hierarchy* hierarchy, const Sql& alias);

// Whether a version is in a tree, or in none at all, like the unknown member.
Sql shows_in(const Dimension& dimension, const Hierarchy& tree, const Sql& alias);

} // namespace cdc::cube
