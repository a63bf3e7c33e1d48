// What a fact's definition holds. Its input's values are the measures, the attributes, each reference's business key,
// and the event time if there is one.
#pragma once

#include "model/input/projection.hpp"
#include "model/kind/request.hpp"

namespace cdc::model {

// The role of the fact's table that has a row for each source row.
const char* role_of_rows(const Definition& definition);

String reference_value(std::size_t reference, std::size_t part);

void define_fact(const Declaration& declaration, Definition& definition);

} // namespace cdc::model
