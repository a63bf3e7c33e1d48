#include "control/ddl/displaced.hpp"

namespace cdc::control {

// A displaced instance that has a source again captures another table, whose owner makes calls of their own.
Vector<catalog::Object> displaced_by(ObjectId id) {
    Vector<catalog::Object> found;
    if (!catalog::has_column("displaced", "object_id")) {
        return found;
    }
    for (const pg::Row& row : catalog::query(R"(
            WITH RECURSIVE chain (id) AS (
                SELECT $1
                UNION
                SELECT displaced_id FROM chain JOIN cdc.displaced ON object_id = id
                WHERE NOT EXISTS (SELECT FROM cdc.relations r WHERE r.object_id = displaced_id AND role = 'source'))
            SELECT id FROM chain WHERE id <> $1 ORDER BY id)",
                                             {id})) {
        if (std::optional<catalog::Object> object = catalog::find_object(row.get<int32>(0))) {
            found.push_back(std::move(*object));
        }
    }
    return found;
}

} // namespace cdc::control
