// A conversion that rounds can make the values of successive versions equal. They remain separate versions.
#pragma once

#include "model/base/layout.hpp"
#include "model/base/timeline.hpp"

namespace cdc::model {

class KeptVersions {
public:
    explicit KeptVersions(const Definition& definition)
        : until_(definition.state.converted_until.value_or(DT_NOBEGIN)) {}

    // Whether a state starts a version even if it has the values of the one before. The source's history says so for
    // an attribute that is a bare column, and the stored rows, in the order of their `time` column, for any other.
    bool starts_version(const State& state, const Rows& stored, std::size_t time) const {
        if (state.is_distinct || state.from >= until_) {
            return state.is_distinct;
        }
        const auto row = std::partition_point(stored.begin(), stored.end(),
                                              [&](Cells each) { return time_of(each[time]) < state.from; });
        return row != stored.end() && time_of((*row)[time]) == state.from;
    }

private:
    TimestampTz until_;
};

// The type of an attribute's oldest values, if the model's column must go on holding those.
std::optional<pg::ColumnType> kept_type(const Definition& definition, const String& attribute);

} // namespace cdc::model
