// The names of the columns of a cube's tables that come from neither a dimension nor a measure.
#pragma once

#include "catalog/options.hpp"

namespace cdc::cube {

struct Housekeeping {
    Housekeeping() = default;

    // As a cube's options have them.
    explicit Housekeeping(const catalog::Options& options);

    // Always in the same order.
    Strings all() const { return {facts, last_day, sign, sign_now}; }

    String facts = "hdr__facts";
    String last_day = "hdr__last_day";

    // An aggregate keeps apart the facts that count differently in the totals of the dimensions that it leaves out:
    // where their members were, and where they are now.
    String sign = "hdr__sign";
    String sign_now = "hdr__sign_now";
};

// Checks the argument column_names, and adds it to a cube's options.
void add_column_names(catalog::Options& options, const catalog::Options& column_names);

} // namespace cdc::cube
