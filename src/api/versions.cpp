// The functions by which views work out the headers that a store leaves out.
#include "core/offsets.hpp"
#include "pg/function.hpp"
#include "pg/memory.hpp"
#include "store/schema/key_hash.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_key_text) {
    FmgrInfo& function = *call.info()->flinfo;
    if (function.fn_extra == nullptr) {
        const pg::InContext scope(function.fn_mcxt);
        function.fn_extra = pg::make<store::KeyPrinter>(get_fn_expr_argtype(&function, 0));
    }
    return CStringGetTextDatum(static_cast<store::KeyPrinter*>(function.fn_extra)->print(call.at(0)));
}

CDC_FUNCTION(cdc_key_hash) {
    const std::span<const std::uint8_t> key = pg::bytes_of(call.at(0));
    return store::hash_key_text({reinterpret_cast<const char*>(key.data()), key.size()});
}

CDC_FUNCTION(cdc_add_offset) {
    const int64 offset = offsets::unpack(pg::bytes_of(call.at(1)), DatumGetInt32(call.at(2)));
    return Int64GetDatum(offsets::add(DatumGetInt64(call.at(0)), offset));
}

} // namespace cdc::api
