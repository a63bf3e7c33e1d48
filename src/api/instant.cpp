// The functions about time that a transform's query calls.
#include "pg/function.hpp"
#include "transform/query/stability.hpp"

namespace cdc::api {

// A transform's query has its calls replaced.
CDC_FUNCTION(cdc_instant) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "cdc_instant() is only for the query of a transform with every",
             {.hint = "To try the query out, write now() in its place."});
}

CDC_FUNCTION(cdc_fixed_time) {
    const std::span<const std::uint8_t> value = pg::bytes_of(call.at(0));
    transform::require_fixed_time({reinterpret_cast<const char*>(value.data()), value.size()});
    return call.at(0);
}

} // namespace cdc::api
