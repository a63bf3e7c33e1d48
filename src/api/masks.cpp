// Functions on update masks.
#include "core/mask.hpp"
#include "pg/function.hpp"

namespace cdc::api {
namespace {

// A copy of a mask that is at least `size` long.
Datum widened(std::span<const std::uint8_t> bits, std::size_t size) {
    const Datum result = pg::zeroed_bytea(std::max(bits.size(), size));
    mask::merge(pg::bytes_of(result), bits);
    return result;
}

} // namespace

CDC_FUNCTION(cdc_mask_or) {
    const std::span<const std::uint8_t> other = pg::bytes_of(call.at(1));
    const Datum result = widened(pg::bytes_of(call.at(0)), other.size());
    mask::merge(pg::bytes_of(result), other);
    return result;
}

CDC_FUNCTION(cdc_copy_bit) {
    const int to = DatumGetInt32(call.at(2));
    if (to < 1 || to > MaxHeapAttributeNumber || !mask::test(pg::bytes_of(call.at(0)), DatumGetInt32(call.at(1)))) {
        return call.at(0);
    }
    const Datum result = widened(pg::bytes_of(call.at(0)), mask::size_for(to));
    mask::set(pg::bytes_of(result), to);
    return result;
}

} // namespace cdc::api
