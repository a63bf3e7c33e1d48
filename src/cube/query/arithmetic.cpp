#include "cube/query/arithmetic.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "utils/array.h"
#include "utils/numeric.h"
}

namespace cdc::cube {
namespace {

NullableDatum add_cells(NullableDatum a, NullableDatum b) {
    if (a.isnull || b.isnull) {
        return a.isnull ? b : a;
    }
    return {DirectFunctionCall2(numeric_add, a.value, b.value), false};
}

} // namespace

pg::Value sum_cells(Datum cells) {
    ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(cells), 0, nullptr);
    NullableDatum sum{0, true};
    for (NullableDatum cell{}; array_iterate(iterator, &cell.value, &cell.isnull);) {
        sum = add_cells(sum, cell);
    }
    return {NUMERICOID, sum.isnull ? sum.value : NumericGetDatum(DatumGetNumericCopy(sum.value)), sum.isnull};
}

void SumOnLast::add(int64 day, NullableDatum value, MemoryContext lasting) {
    if (day < day_) {
        return;
    }
    const NullableDatum earlier = sum_;
    sum_ = day == day_ ? add_cells(earlier, value) : value;
    day_ = day;
    if (!sum_.isnull) {
        const pg::InContext scope(lasting);
        sum_.value = NumericGetDatum(DatumGetNumericCopy(sum_.value));
    }
    if (!earlier.isnull) {
        pfree(DatumGetPointer(earlier.value));
    }
}

} // namespace cdc::cube
