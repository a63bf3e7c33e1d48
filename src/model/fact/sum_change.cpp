#include "model/fact/sum_change.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "utils/numeric.h"
}

namespace cdc::model {
namespace {

Datum as_numeric(Datum value, Oid type) {
    if (type == NUMERICOID) {
        return NumericGetDatum(DatumGetNumeric(value));
    }
    return NumericGetDatum(int64_to_numeric(type == INT2OID   ? DatumGetInt16(value)
                                            : type == INT4OID ? DatumGetInt32(value)
                                                              : DatumGetInt64(value)));
}

// -1 for a NaN or an infinity.
int scale_of(Datum number) {
    return numeric_is_nan(DatumGetNumeric(number)) || numeric_is_inf(DatumGetNumeric(number))
               ? -1
               : DatumGetInt32(DirectFunctionCall1(numeric_scale, number));
}

} // namespace

bool SumChange::is_exact_for(Oid type) {
    return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;
}

void SumChange::count(Cell value, Oid type, bool is_added, MemoryContext memory) {
    if (value.isnull) {
        return;
    }
    Datum net = as_numeric(value.value, type);
    if (is_added) {
        largest_added_scale_ = std::max(largest_added_scale_, scale_of(net));
    } else {
        has_removed_ = true;
        net = DirectFunctionCall1(numeric_uminus, net);
    }
    if (!net_.isnull) {
        net = DirectFunctionCall2(numeric_add, net_.value, net);
        pfree(DatumGetPointer(net_.value));
    }
    const pg::InContext keep(memory);
    net_ = {datumCopy(net, false, -1), false};
}

SumChange::Result SumChange::applied_to(Cell old_sum, Oid type) const {
    Datum sum = net_.value;
    int scale = -1;
    if (!old_sum.isnull) {
        const Datum before = as_numeric(old_sum.value, type);
        scale = scale_of(before);
        sum = DirectFunctionCall2(numeric_add, before, sum);
    }
    return {.sum = {type == NUMERICOID ? sum : DirectFunctionCall1(numeric_int8, sum), false},
            .is_certain = !has_removed_ || (scale >= 0 && largest_added_scale_ >= scale),
            .scale_needed = {Int32GetDatum(scale), scale < 0}};
}

} // namespace cdc::model
