// cdc.failure_of(statement, parameters…), by which a careful tree tries an expression for one row.
#pragma once

#include "pg/function.hpp"

namespace cdc::transform {

// Runs the statement as the current user. Returns the message of its error if that is one of the data.
std::optional<String> failure_of_statement(const pg::Call& call);

} // namespace cdc::transform
