// Functions that convert stored values when a column gets another type.
#include "pg/callback.hpp"
#include "pg/function.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_call_back) {
    const Oid type = get_fn_expr_argtype(call.info()->flinfo, 1);
    if (call.info()->args[0].isnull || call.info()->args[2].isnull) {
        return call.result({type, 0, true});
    }
    const NullableDatum result = pg::Callback::answer(DatumGetInt32(call.at(0)), type, call.at(2));
    return call.result({type, result.value, result.isnull});
}

CDC_FUNCTION(cdc_refuse_misfit) {
    const auto column = pg::from_datum<String>(call.at(0));
    pg::fail(ERRCODE_DATA_EXCEPTION, text("an old value of column \"{}\" has no form in its present type", column),
             {.detail = text("The value was {}.", pg::to_text(get_fn_expr_argtype(call.info()->flinfo, 2), call.at(2))),
              .hint = text("Leave out that row or that column. The history views have the value in column \"{}\".",
                           pg::from_datum<String>(call.at(1)))});
}

} // namespace cdc::api
