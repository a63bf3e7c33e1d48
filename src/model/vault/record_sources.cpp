#include "model/vault/record_sources.hpp"

#include "model/base/column_uses.hpp"

namespace cdc::model {

Places places_of(const InputTimelines& timelines, StringView value_name) {
    Places places;
    for (const Projection* input : timelines.inputs) {
        const Fields& fields = input->fields();
        const auto found = std::ranges::find_if(fields, [&](const Field& field) { return field.name == value_name; });
        places.emplace_back();
        if (found != fields.end()) {
            places.back() = timelines.keying.values.size() + (found - fields.begin());
        }
    }
    return places;
}

RecordSources::RecordSources(const InputTimelines& timelines) : places_(places_of(timelines, record_source_value)) {
    for (const Projection* input : timelines.inputs) {
        constants_.push_back({pg::Value(input->input().label).datum, false});
    }
}

Cell RecordSources::of(int input, Cells values) const {
    const std::optional<std::size_t> place = places_[input];
    return place && !values.empty() && !values[*place].isnull ? values[*place] : constants_[input];
}

Cell RecordSources::after(const Strings& erased_values, Cell stored) const {
    return contains(erased_values, record_source_value) ? constants_.front() : stored;
}

} // namespace cdc::model
