// What the current user may read of a cube.
#pragma once

#include "cube/maintain/tables.hpp"
#include "pg/role.hpp"

namespace cdc::cube {

// Makes generated queries mean and print the same in every session.
class ReadingSettings : pg::LocalSettings {
public:
    ReadingSettings();
};

// An error without SELECT on the cube's own table.
Cube readable_cube(const catalog::Object& object);

// Makes sure, for a scope, that the active snapshot sees cells that were made by this definition. An error if that
// needs a newer snapshot, and the transaction's isolation level allows only one.
class CellSnapshot {
public:
    explicit CellSnapshot(const Cube& cube);

private:
    std::optional<pg::LatestSnapshot> newer_;
};

// An error with the reason, unless the active snapshot sees the cube filled.
void require_filled(const Cube& cube);

// The cube's own table, and the aggregates that the user may read. An error while these tables lag behind a change to
// the star's shape.
Vector<Cuboid> readable_cuboids(const Cube& cube);

} // namespace cdc::cube
