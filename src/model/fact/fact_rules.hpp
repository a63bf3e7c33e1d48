// The rows that a fact's timelines make, and the tables that hold them.
#pragma once

#include "model/fact/fact_timelines.hpp"

namespace cdc::model {

Design* design_fact_tables(const catalog::Object& model, const Definition& definition, FactTimelines& timelines);

} // namespace cdc::model
