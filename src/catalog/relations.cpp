#include "catalog/relations.hpp"

#include "catalog/writer.hpp"

namespace cdc::catalog {
namespace {

Vector<RelationUse> uses_by(const char* index, Datum key) {
    Vector<RelationUse> uses;
    scan("relations", index, key, SnapshotSelf, [&](const pg::Row& row) {
        uses.push_back({row.get<Oid>(0), row.get<int32>(1), row.get<String>(2)});
    });
    return uses;
}

RelationUse in_role(const Vector<RelationUse>& uses, StringView role) {
    const auto found = std::find_if(uses.begin(), uses.end(), [&](const RelationUse& use) { return use.role == role; });
    return found == uses.end() ? RelationUse{} : *found;
}

} // namespace

Vector<RelationUse> relations_of(ObjectId object) {
    Vector<RelationUse> uses = uses_by("relations_object_idx", Int32GetDatum(object));
    // Until the extension is updated, that index has the partitions too.
    uses.erase(
        std::remove_if(uses.begin(), uses.end(), [](const RelationUse& use) { return use.role == role::partition; }),
        uses.end());
    return uses;
}

Set<Oid> partitions_of(ObjectId object) {
    const char* index =
        has_column("relations_partitions_idx", "object_id") ? "relations_partitions_idx" : "relations_object_idx";
    Vector<Oid> partitions;
    for (const RelationUse& use : uses_by(index, Int32GetDatum(object))) {
        if (use.role == role::partition) {
            partitions.push_back(use.relation);
        }
    }
    return {partitions.begin(), partitions.end()};
}

Vector<RelationUse> uses_of(Oid relation) {
    return uses_by("relations_pkey", ObjectIdGetDatum(relation));
}

Oid find_relation(ObjectId object, StringView role) {
    return in_role(relations_of(object), role).relation;
}

ObjectId find_user(Oid relation, StringView role) {
    return in_role(uses_of(relation), role).object;
}

void add_relation(ObjectId object, StringView role, Oid relation) {
    insert("relations", {pg::Reference{relation}, object, role});
    CacheInvalidateRelcacheByRelid(relation);
    CommandCounterIncrement();
}

void remove_relation(ObjectId object, Oid relation) {
    execute("DELETE FROM cdc.relations WHERE relation = $2 AND object_id = $1", {object, pg::Reference{relation}});
}

} // namespace cdc::catalog
