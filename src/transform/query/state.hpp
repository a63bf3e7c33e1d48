// The part of a transform's definition that pg_cdc has found since the declaration.
#pragma once

#include "catalog/object.hpp"

namespace cdc::transform {

struct State {
    std::optional<TimestampTz> next_run; // with `every`: the first instant that is yet to be evaluated
    std::optional<int64> rows;           // of the table

    // What the table and the store were last shaped for: the query's columns, and a description of their types and the
    // key.
    Strings columns;
    String shape;

    static void fields(auto& self, const auto& field) {
        field("columns", self.columns);
        field("shape", self.shape);
        field("next_run", self.next_run);
        field("rows", self.rows);
    }
};

} // namespace cdc::transform
