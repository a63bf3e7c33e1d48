// The timelines of a fact: its source's rows, with the references to its dimensions. A key has to be read again when
// its row or a lookup changes, and when a dimension restates the version that it refers to.
#pragma once

#include "model/base/star.hpp"
#include "model/engine/journal.hpp"
#include "model/fact/timed_timelines.hpp"

namespace cdc::model {

// The start of the name of a value that checks a reference. The value is the reference as the source has it, if
// converting that to the dimension's type would round it, and else NULL.
inline constexpr StringView inexact_prefix = "hdr__inexact_";

// The projection of a fact's input, which converts the references and the event time to the `wanted` types.
Vector<Projection*> fact_projections(const catalog::Object& model, const Definition& definition,
                                     const WantedTypes& wanted);

class FactTimelines final : public TimedTimelines {
public:
    FactTimelines(const catalog::Object& model, const Definition& definition, const Vector<Projection*>& projections,
                  Star fact_star);

    const Star star;

private:
    Vector<Sql> changed_keys(const Extent& extent) const override;
    Vector<Sql> keys_behind_lookups(const Projection& input, const Extent& extent) const override;
    bool pass_over_forgotten(Timeline& timeline) const override;
    Sql unless_forgotten(const Sql& keys, const Extent& extent) const;
    Sql restated_by(const StarDimension& dimension, const Unread& unread, const Extent& extent) const;
};

} // namespace cdc::model
