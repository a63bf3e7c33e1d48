// The names of the columns of a cube's tables that come from neither a dimension nor a measure.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::cube {

struct Housekeeping {
    Housekeeping() = default;
    explicit Housekeeping(const model::ColumnNames& column_names);

    // Always in the same order.
    Strings all() const { return {facts, last_day, sign, sign_now}; }

    String facts = "hdr__facts";
    String last_day = "hdr__last_day";

    // An aggregate keeps apart the facts that count differently in the totals of the dimensions that it leaves out:
    // where their members were, and where they are now.
    String sign = "hdr__sign";
    String sign_now = "hdr__sign_now";
};

// An error unless the argument column_names renames a cube's housekeeping columns, and none to another's name.
void check_column_names(const model::ColumnNames& column_names);

} // namespace cdc::cube
