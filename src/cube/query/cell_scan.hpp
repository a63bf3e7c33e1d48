// Reading one of a cube's tables, joined to the places in an answer where its rows count.
#pragma once

#include "cube/query/mapping.hpp"

namespace cdc::cube {

class CellScan {
public:
    // Takes the smallest table that has the query's dimensions and those of `also`. The caller joins those of `moved`.
    CellScan(const ResolvedQuery& resolved, Combination also, Combination moved);

    // A date dimension may be joined twice: for its kinds of day, and for its periods.
    void join_mapping(std::size_t dimension, const Mapping& mapping);

    // Keeps the rows apart by one more value.
    void group_by(const String& name, const Sql& value);

    const Strings& coordinates() const { return coordinates_; }

    // How a row counts, 1 or -1; empty if all are added.
    Sql weight() const { return join(weights_, " * "); }

    // A query for the coordinates and for some aggregates over the table as `a`.
    Sql query(const Vector<Sql>& aggregates) const;

private:
    const Cube& cube_;
    Sql from_;
    Sql condition_;
    Combination joined_ = 0;
    Strings coordinates_;
    Vector<Sql> columns_;
    Vector<Sql> groups_;
    Vector<Sql> weights_;
};

} // namespace cdc::cube
