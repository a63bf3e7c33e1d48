// The columns in which two rows of a store differ.
#pragma once

#include "capture/change_table.hpp"
#include "core/mask.hpp"

namespace cdc::store {

// Makes `bits` the mask of those columns. Returns whether there are any.
inline bool mark_differences(const catalog::Instance& instance, const capture::Image& a, const capture::Image& b,
                             std::span<std::uint8_t> bits) {
    std::ranges::fill(bits, 0);
    bool differs = false;
    for (const catalog::StoredColumn& column : instance.columns) {
        if (!capture::same_value(column, a, b)) {
            mask::set(bits, column.ordinal);
            differs = true;
        }
    }
    return differs;
}

} // namespace cdc::store
