#include "model/dimension/dimension_timelines.hpp"

#include "model/base/conversion.hpp"

namespace cdc::model {

DimensionTimelines::DimensionTimelines(const catalog::Object& model, const Definition& definition,
                                       const Vector<Projection*>& projections, const WantedTypes& wanted)
    : InputTimelines(projections, Keying(definition.key_names, projections, Sameness::equal, wanted)), model_(model) {}

Strings DimensionTimelines::basis() const {
    const auto is_rounded = [](const KeyColumn& column) { return may_round(column.field.type, column.stored_type); };
    return std::any_of(keying.columns.begin(), keying.columns.end(), is_rounded) ? Strings{"exact keys"} : Strings();
}

Vector<Sql> DimensionTimelines::changed_keys(const Extent& extent) const {
    Vector<Sql> keys = InputTimelines::changed_keys(extent);
    const auto part = [&](std::size_t i) {
        return keying.columns[i].normal(column_of("k", keying.columns[i].field.name)) + " AS " + Keying::part_name(i);
    };
    for (const Traces& traces : extent.forgets_in == 0 ? Vector<Traces>() : traces_in(model_, *this, extent)) {
        keys.push_back(sql("SELECT {parts}, timestamptz '-infinity' AS hdr__since FROM ({keys}) k",
                           {{"parts", join_each(keying.group, part)}, {"keys", traces.keys(stored_key())}}));
    }
    return keys;
}

} // namespace cdc::model
