// What the views of a table with row security call.
#include "store/views/row_security.hpp"

#include "pg/function.hpp"
#include "store/views/policy_plan.hpp"
#include "store/views/grants.hpp"

extern "C" {
#include "utils/rls.h"
}

namespace cdc::api {

CDC_FUNCTION(cdc_expand_policies) {
    const auto* request = reinterpret_cast<SupportRequestSimplify*>(DatumGetPointer(call.at(0)));
    return PointerGetDatum(IsA(request, SupportRequestSimplify) ? store::expand_policies(*request) : nullptr);
}

// The planner replaces each call in a view.
CDC_FUNCTION(cdc_is_visible) {
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, "cdc.is_visible() works only within a generated view");
}

CDC_FUNCTION(cdc_check_row_security) {
    check_enable_rls(DatumGetObjectId(call.at(0)), InvalidOid, false);
    return BoolGetDatum(true);
}

CDC_FUNCTION(cdc_sees_all_rows) {
    return BoolGetDatum(store::sees_all_rows(DatumGetInt32(call.at(0))));
}

CDC_FUNCTION(cdc_require_all_rows) {
    const ObjectId id = DatumGetInt32(call.at(0));
    store::require_readable(id);
    store::require_whole_views(id);
    return BoolGetDatum(true);
}

} // namespace cdc::api
