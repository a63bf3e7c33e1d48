// The relations that belong to an object, each in a role. They are found here, not by name, so they can be renamed.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// Any other role is a generated relation that its object's own code names.
namespace role {
inline constexpr const char* table = "table";         // holds the object's rows; its owner owns the object
inline constexpr const char* source = "source";       // a user's relation that is captured
inline constexpr const char* partition = "partition"; // a leaf of a partitioned source
} // namespace role

struct RelationUse {
    Oid relation = InvalidOid;
    ObjectId object = 0;
    String role;

    bool is_generated() const { return role != role::source && role != role::partition; }
};

// These read committed rows whatever the snapshot, and take no predicate locks.
Vector<RelationUse> relations_of(ObjectId object); // all but the partitions, which may be thousands
Set<Oid> partitions_of(ObjectId object);
Vector<RelationUse> uses_of(Oid relation);
Oid find_relation(ObjectId object, StringView role);
ObjectId find_user(Oid relation, StringView role); // 0 if there is none

void add_relation(ObjectId object, StringView role, Oid relation);
void remove_relation(ObjectId object, Oid relation);

} // namespace cdc::catalog
