// A fact and its dimensions, described for what is built on them. Names are those of the tables' columns.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

// The columns of one tree of a parent-child dimension. They are NULL in the unknown member, in an inferred one, and in
// a version that is not in this tree.
struct TreeColumns {
    String path;       // the members from the root down to this one; an array of the business key's type
    String depth;      // 1 for a root
    String is_leaf;    // as it is now, in every version
    String tree_order; // as it is now, in every version
    String signs;      // smallint[]: 1, -1 or 0, for how the member counts in each of `path`. Empty without operators
    String sign;       // smallint: how it counts in the total over all roots. Empty without operators
};

struct StarHierarchy {
    String name;
    Strings levels; // from the top; a tree's are labels, and its own is levels[depth - 1]
    std::optional<TreeColumns> tree;
};

struct StarDimension {
    String role;
    String fact_column; // never NULL; 0 is the unknown member, whose business key is NULL
    ObjectId id = 0;
    Oid table = InvalidOid;
    String key; // one for each version
    Strings business_key;
    Strings attributes;
    String start_date;    // a member's last version is the one that starts last. Empty in a date dimension
    bool is_date = false; // its business key is its date
    Vector<StarHierarchy> hierarchies;
    String label = {}; // the column that names a member; empty if its business key does
};

struct Star {
    Oid table = InvalidOid;
    Vector<StarDimension> dimensions;
    Strings measures;
    Strings attributes;
    String event_time; // empty in an aggregated fact
};

// An error if the object is not a fact.
Star star_of(const catalog::Object& fact);

} // namespace cdc::model
