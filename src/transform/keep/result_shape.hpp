// The rows of a transform's result, as this folder passes them around.
#pragma once

#include "model/base/cells.hpp"
#include "transform/query/query.hpp"

namespace cdc::transform {

using model::Cell;
using model::Cells;

// The row that a key has, if it has one.
using KeyRow = std::optional<Cells>;

class ResultShape {
public:
    explicit ResultShape(const ResolvedQuery& query);

    int width() const { return static_cast<int>(columns.size()); }
    Vector<pg::Column> key_columns() const;

    // Each takes a row that starts with the query's columns. Copies go to the current memory context.
    Cells copy_of(const pg::Row& row) const;
    Cells copy_of(Cells row) const;
    Cells copy_key_of(const pg::Row& row) const;
    bool has_key(const pg::Row& row, Cells key_values) const;

    // Keys compare as their index does, with NULL last.
    int compare_keys(Cells a, Cells b) const;

    // Values compare by their images.
    bool same(const KeyRow& a, const KeyRow& b) const;

    String display(Cells key_values) const;

    // A B-tree's entry has 2,704 bytes at most, and those of the history have more than the key.
    static constexpr std::size_t most_key_bytes = 2600;
    bool is_too_long(Cells key_values) const;

    Vector<pg::Column> columns;
    Vector<int> key;
    model::Fields fields;
    model::KeyType key_type;
};

} // namespace cdc::transform
