// Where a vault's row came from: a column of its source row, or else its input's constant.
#pragma once

#include "model/input/input_timelines.hpp"

namespace cdc::model {

// For each input, the place of one of its values among those of a span. Nothing for an input without that value.
using Places = Vector<std::optional<std::size_t>>;
Places places_of(const InputTimelines& timelines, StringView value_name);

class RecordSources {
public:
    explicit RecordSources(const InputTimelines& timelines);

    // For the values of one of an input's spans. A delete has none.
    Cell of(int input, Cells values) const;

    // What a stored row has once an erasure has taken values of its source row.
    Cell after(const Strings& erased_values, Cell stored) const;

private:
    Places places_;
    Vector<Cell> constants_;
};

} // namespace cdc::model
