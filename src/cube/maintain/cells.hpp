// Writing the cells of one of a cube's tables.
#pragma once

#include "cube/maintain/rollup.hpp"

namespace cdc::cube {

class CellWriter {
public:
    CellWriter(const Cube& cube, const Cuboid& cuboid) : cube_(cube), cuboid_(cuboid) {}

    // For an empty table.
    void fill(const Source& source);

    // Takes facts or finer cells in, or out. `parameters` are those of the source's condition.
    void add(const Source& source, pg::Parameters parameters = {});
    void subtract(const Source& source, pg::Parameters parameters = {});

    // Computes anew the cells that subtracting could not work out, from a source that has all the changes.
    void settle(const Source& source);

    const Cuboid& cuboid() const { return cuboid_; }
    int64 written() const { return written_; }

private:
    Sql insertion(const Sql& rows) const;
    void change(const Sql& statement, pg::Parameters parameters);

    const Cube& cube_;
    Cuboid cuboid_;
    Vector<Datum> unsettled_; // arrays of the positions of cells whose number of facts is NULL
    int64 written_ = 0;
};

} // namespace cdc::cube
