#include "catalog/dependencies.hpp"

namespace cdc::catalog {
namespace {

Vector<Dependency> edges_where(const char* index, std::initializer_list<pg::Bound> bounds) {
    const pg::OpenRelation table(relation("dependencies"), AccessShareLock); // before the snapshot: see hold_positions
    const pg::LatestSnapshot snapshot;
    pg::IndexScan rows(table->rd_id, relation(index), snapshot);
    rows.seek(bounds);
    Vector<Dependency> edges;
    while (rows.next()) {
        const pg::Row row = rows.row();
        edges.push_back({row.get<int32>(0), row.get<int32>(1), row.get<bool>(2), !row.is_null(3)});
    }
    return edges;
}

pg::Bound id_is(int column, ObjectId id) {
    return {column, BTEqualStrategyNumber, Int32GetDatum(id)};
}

class Instances {
public:
    bool contain(ObjectId id) {
        rows_.seek({id_is(0, id)});
        return rows_.next();
    }

private:
    const pg::OpenRelation table_{relation("instances"), AccessShareLock};
    const pg::LatestSnapshot snapshot_;
    pg::IndexScan rows_{table_->rd_id, relation("instances_pkey"), snapshot_};
};

// Walks up from a model, over the edges that `passes` accepts.
Set<ObjectId> tables_above(ObjectId object, FunctionRef<bool(const Dependency&)> passes) {
    Instances instances;
    if (instances.contain(object)) {
        return {object};
    }
    Set<ObjectId> tables;
    Set<ObjectId> seen;
    for (Vector<ObjectId> models{object}; !models.empty();) {
        const ObjectId model = models.back();
        models.pop_back();
        for (const Dependency& edge : edges_from(model)) {
            if (instances.contain(edge.input)) {
                tables.insert(edge.input);
            } else if (passes(edge) && seen.insert(edge.input).second) {
                models.push_back(edge.input);
            }
        }
    }
    return tables;
}

} // namespace

Vector<Dependency> all_dependencies() {
    return edges_where("dependencies_pkey", {});
}

Vector<Dependency> edges_from(ObjectId reader) {
    return edges_where("dependencies_pkey", {id_is(0, reader)});
}

Vector<Dependency> edges_to(ObjectId input) {
    Vector<Dependency> edges = edges_where("dependencies_reads_idx", {id_is(0, input)});
    std::sort(edges.begin(), edges.end(), [](const Dependency& a, const Dependency& b) { return a.reader < b.reader; });
    return edges;
}

bool reads(ObjectId reader, ObjectId input) {
    return !edges_where("dependencies_pkey", {id_is(0, reader), id_is(1, input)}).empty();
}

ObjectId store_of(ObjectId transform) {
    Instances instances;
    for (const Dependency& edge : edges_to(transform)) {
        if (instances.contain(edge.reader)) {
            return edge.reader;
        }
    }
    return 0;
}

ObjectId transform_of(ObjectId instance) {
    const Vector<Dependency> edges = edges_from(instance);
    return !edges.empty() && Instances().contain(instance) ? edges.front().input : 0;
}

Set<ObjectId> tables_feeding(ObjectId object) {
    return tables_above(object, [](const Dependency& edge) { return edge.is_following; });
}

Set<ObjectId> tables_behind(const Object& object) {
    return tables_above(object.id, [](const Dependency&) { return true; });
}

// Edges that stay are left alone, so that a hub with many sources gains one at the cost of one.
void set_dependencies(ObjectId id, const Vector<ObjectId>& reads) {
    const Vector<ObjectId> before = dependencies_of(id);
    Vector<Object> added;
    Set<ObjectId> locks;
    for (const ObjectId input : reads) {
        if (!std::binary_search(before.begin(), before.end(), input) && locks.insert(input).second) {
            added.push_back(get_object(input));
        }
    }
    // Neither cleanup nor a drop must pass a reader that it can't see yet.
    lock_objects(locks);
    std::for_each(added.begin(), added.end(), reread);
    execute("DELETE FROM cdc.dependencies WHERE object_id = $1 AND (reads_id <> ALL ($2) OR is_following)",
            {id, reads});
    execute("INSERT INTO cdc.dependencies SELECT $1, i FROM unnest($2) i "
            "EXCEPT SELECT object_id, reads_id FROM cdc.dependencies WHERE object_id = $1",
            {id, reads});
}

Vector<ObjectId> dependencies_of(ObjectId id) {
    Vector<ObjectId> ids;
    for (const Dependency& edge : edges_from(id)) {
        ids.push_back(edge.input);
    }
    return ids;
}

Vector<ObjectId> dependents_of(ObjectId id) {
    Vector<ObjectId> ids;
    for (const Dependency& edge : edges_to(id)) {
        ids.push_back(edge.reader);
    }
    return ids;
}

Set<ObjectId> with_input_models(ObjectId id) {
    Instances instances;
    Set<ObjectId> ids{id};
    if (const ObjectId store = instances.contain(id) ? 0 : store_of(id); store != 0) {
        ids.insert(store);
    }
    for (const ObjectId input : dependencies_of(id)) {
        if (const std::optional<Object> object = instances.contain(input) ? std::nullopt : find_object(input);
            object && object->is_model()) {
            ids.insert(input);
        }
    }
    return ids;
}

} // namespace cdc::catalog
