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
// takes a newer one, and the transaction has only one.
class CellSnapshot {
public:
    explicit CellSnapshot(const Cube& cube);

private:
    std::optional<pg::LatestSnapshot> newer_;
};

// An error with the reason, unless the active snapshot sees the cube filled.
void require_filled(const Cube& cube);

// Its own table, and the aggregates that the user may read. An error while they lag behind a change to the star's
// shape.
Vector<Cuboid> readable_cuboids(const Cube& cube);

} // namespace cdc::cube
