// Functions on update masks.
#include "core/mask.hpp"
#include "pg/function.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_mask_or) {
    const std::span<const std::uint8_t> other = pg::bytes_of(call.at(1));
    const std::span<const std::uint8_t> bits = pg::bytes_of(call.at(0));
    const Datum result = pg::zeroed_bytea(std::max(bits.size(), other.size()));
    mask::merge(pg::bytes_of(result), bits);
    mask::merge(pg::bytes_of(result), other);
    return result;
}

} // namespace cdc::api
