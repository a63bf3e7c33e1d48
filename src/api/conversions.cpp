// Functions that convert stored values when a column gets another type.
#include "pg/function.hpp"
#include "store/columns.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_try_convert) {
    const Oid type = get_fn_expr_argtype(call.info()->flinfo, 1);
    const std::optional<String> value = call.optional<String>("value");
    const std::optional<Datum> converted =
        value ? store::try_convert(*value, type, call.get<int32>("modifier")) : std::nullopt;
    return call.result({type, converted.value_or(0), !converted});
}

} // namespace cdc::api
