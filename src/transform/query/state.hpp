// The part of a transform's definition that pg_cdc has found since the declaration.
#pragma once

#include "catalog/object.hpp"

namespace cdc::transform {

// A column of an input that a column of the result comes from.
struct ColumnOrigin {
    String column;
    String source;
    int32 ordinal = 0;
    bool is_read = false;   // the result's column is computed from it
    bool is_copy = false;   // or has its value in each row
    bool is_single = false; // each row of the result has values from only one row of that input

    static void fields(auto& self, const auto& field) {
        field("column", self.column);
        field("source", self.source);
        field("ordinal", self.ordinal);
        field("is_read", self.is_read);
        field("is_copy", self.is_copy);
        field("is_single", self.is_single);
    }
};

// What erasing needs to know of a query. It stays usable when that query can no longer be parsed.
struct Origins {
    Vector<ColumnOrigin> columns;

    static void fields(auto& self, const auto& field) { field("columns", self.columns); }
};

struct State {
    std::optional<TimestampTz> next_run; // with `every`: the first instant that is yet to be evaluated
    std::optional<int64> rows;           // of the table

    // What the table and the store were last shaped for: the query's columns, and a description of their types and the
    // key.
    Strings columns;
    String shape;

    // Of each query whose versions the store may have. Restating has had to leave the versions that ended by
    // `kept_until` as they were.
    Vector<Origins> origins;
    std::optional<TimestampTz> kept_until;

    static void fields(auto& self, const auto& field) {
        field("columns", self.columns);
        field("shape", self.shape);
        field("next_run", self.next_run);
        field("rows", self.rows);
        field("origins", self.origins);
        field("kept_until", self.kept_until);
    }
};

} // namespace cdc::transform
