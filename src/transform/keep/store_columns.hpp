// Between the rows of a result and the images of its store, which has its own order and keeps dropped columns.
#pragma once

#include "capture/change_table.hpp"
#include "transform/keep/result_shape.hpp"

namespace cdc::transform {

class StoreColumns {
public:
    StoreColumns(const catalog::Instance& store, const ResultShape& shape);

    // None of these copies a value.
    capture::Image image_of(const KeyRow& row) const;
    capture::Image image_of_key(Cells key) const;
    Cells row_of(const capture::Image& image) const;

    // The mask of an update.
    Datum difference(Cells before, Cells after) const;
    bool is_same_mask(NullableDatum a, NullableDatum b) const;

private:
    const ResultShape& shape_;
    std::size_t stored_;
    Vector<int> indexes_; // of the result's columns in the store
};

} // namespace cdc::transform
