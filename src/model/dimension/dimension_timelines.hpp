// The timelines of a dimension or a hierarchy.
#pragma once

#include "model/engine/traces.hpp"

namespace cdc::model {

class DimensionTimelines : public InputTimelines {
public:
    DimensionTimelines(const catalog::Object& model, const Definition& definition,
                       const Vector<Projection*>& projections, const WantedTypes& wanted = {});

    Strings basis() const override;

protected:
    // In forgetting, these include the keys that the provenance gives, whose later versions may carry old values.
    Vector<Sql> changed_keys(const Extent& extent) const override;

    const catalog::Object& model_;
};

} // namespace cdc::model
