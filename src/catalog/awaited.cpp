#include "catalog/awaited.hpp"

namespace cdc::catalog {
namespace {

pg::Value step_value(Awaited step) {
    return {CHAROID, CharGetDatum(static_cast<char>(step))};
}

} // namespace

// The table is missing before ALTER EXTENSION UPDATE.
bool awaits(ObjectId instance, Awaited step) {
    bool found = false;
    if (has_column("awaited", "step")) {
        scan("awaited", "awaited_pkey", Int32GetDatum(instance), SnapshotSelf,
             [&](const pg::Row& row) { found |= row.get<char>(1) == static_cast<char>(step); });
    }
    return found;
}

void begin_awaiting(ObjectId instance, Awaited step) {
    if (!awaits(instance, step)) {
        execute("INSERT INTO cdc.awaited VALUES ($1, $2)", {instance, step_value(step)});
    }
}

void end_awaiting(ObjectId instance, Awaited step) {
    if (awaits(instance, step)) {
        execute("DELETE FROM cdc.awaited WHERE object_id = $1 AND step = $2", {instance, step_value(step)});
    }
}

} // namespace cdc::catalog
