#include "monitor/storage.hpp"

#include <sys/stat.h>

#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "control/status/monitors.hpp"
#include "pg/error.hpp"
#include "store/schema/shared_values.hpp"
#include "store/views/grants.hpp"

namespace cdc::monitor {
namespace {

// A table, an index, or the TOAST table or TOAST index of a table, which count as the table does.
struct StoredRelation {
    String role;
    bool is_index;
    String path;
};

Map<ObjectId, Vector<StoredRelation>> stored_relations() {
    Map<ObjectId, Vector<StoredRelation>> relations;
    for (const pg::Row& row : catalog::query(R"(
            SELECT r.object_id, r.role, f.is_index, pg_relation_filepath(f.relation)
            FROM cdc.relations r JOIN pg_class c ON c.oid = r.relation, LATERAL (
                VALUES (c.oid, false), (c.reltoastrelid, false)
                UNION ALL SELECT indexrelid, true FROM pg_index WHERE indrelid = c.oid
                UNION ALL SELECT indexrelid, false FROM pg_index WHERE indrelid = c.reltoastrelid) f (relation, is_index)
            WHERE r.role <> 'partition' AND r.role <> 'source' AND c.relkind = 'r' ORDER BY r.object_id)")) {
        if (!row.is_null(3)) {
            // A transform's store counts towards the transform, and its open versions as history.
            const ObjectId transform = catalog::transform_of(row.get<int32>(0));
            const auto role = row.get<String>(1);
            relations[transform != 0 ? transform : row.get<int32>(0)].push_back(
                {transform != 0 && role == catalog::role::table ? catalog::role::prior : role, row.get<bool>(2),
                 row.get<String>(3)});
        }
    }
    return relations;
}

// A file may go at any moment, as its relation is dropped or rewritten.
std::optional<int64> size_of_file(const String& path) {
    struct stat facts {};
    if (stat(path.c_str(), &facts) == 0) {
        return facts.st_size;
    }
    if (const int cause = errno; cause != ENOENT) {
        pg::fail(ERRCODE_IO_ERROR, text("could not stat file \"{}\": {}", path, strerror(cause)));
    }
    return std::nullopt;
}

// Each fork has a file for each gigabyte.
int64 size_of_relation(const String& path) {
    int64 bytes = 0;
    for (const char* fork : {"", "_fsm", "_vm", "_init"}) {
        std::optional<int64> size = size_of_file(path + fork);
        for (int segment = 1; size; ++segment) {
            CHECK_FOR_INTERRUPTS();
            bytes += *size;
            size = size_of_file(text("{}{}.{}", path, fork, segment));
        }
    }
    return bytes;
}

// The other side tables of a model, such as its journal, go by the first word of their roles.
String part_of(const catalog::Object& object, const StoredRelation& relation) {
    if (relation.is_index) {
        return "indexes";
    }
    if (relation.role == catalog::role::table) {
        return object.is_model() ? "rows" : "current";
    }
    if (relation.role == catalog::role::prior) {
        return "history";
    }
    if (store::is_role_of_runs(relation.role)) {
        return "large values";
    }
    const StringView role = relation.role;
    return role == "aggregate" ? "aggregates" : role.substr(0, role.find(' '));
}

} // namespace

Vector<StoredPart> stored_parts() {
    const bool is_monitor = control::is_monitor();
    Vector<StoredPart> parts;
    for (const auto& [id, relations] : stored_relations()) {
        if (!is_monitor && !store::may_read(id)) {
            continue;
        }
        Vector<int64> sizes;
        for (const StoredRelation& relation : relations) {
            sizes.push_back(size_of_relation(relation.path));
        }
        // Only now, so that an object whose files have gone with a drop is left out.
        const std::optional<catalog::Object> object = catalog::find_object(id);
        if (!object || (object->kind != catalog::kind::table && !object->is_model())) {
            continue;
        }
        Map<String, int64> bytes;
        for (std::size_t i = 0; i < relations.size(); ++i) {
            bytes[part_of(*object, relations[i])] += sizes[i];
        }
        for (const auto& [part, total] : bytes) {
            parts.push_back({object->name, object->kind, part, total});
        }
    }
    return parts;
}

} // namespace cdc::monitor
