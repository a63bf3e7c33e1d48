// Puts one transaction's changes to one key in the order in which they happened.
//
// Triggers fire in another order when they nest, cascade or run under a deferrable key. Each change leads from one
// image of the row to another, so the true order is a walk that uses every change once.
#pragma once

#include <span>

#include "core/memory.hpp"

namespace cdc {

// Images are numbered from 1; equal rows have equal numbers.
inline constexpr int no_image = 0;

struct Step {
    int before = no_image;
    int after = no_image;
    bool before_is_original = false; // the row that the change replaced was there when the transaction began
};

// Returns positions in `steps`, which are in firing order; that order decides where the images don't. Changes that
// are no part of the walk, because they made and removed a second row with the same key, are left out.
Vector<int> chain(std::span<const Step> steps);

} // namespace cdc
