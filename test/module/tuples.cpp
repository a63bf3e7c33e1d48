// Holds pg::Packer, pg::prepend_columns and pg::Unpacker against heap_form_tuple and heap_deform_tuple.
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/unpacker.hpp"
#include "random_rows.hpp"

namespace cdc::test {
namespace {

StringView bytes_from(HeapTuple tuple, std::size_t start) {
    return {reinterpret_cast<const char*>(tuple->t_data) + start, tuple->t_len - start};
}

// The header's fields and flags for transactions are left out: they are set when the tuple is inserted.
bool same_tuple(HeapTuple got, HeapTuple expected) {
    constexpr std::size_t start = offsetof(HeapTupleHeaderData, t_hoff);
    return got->t_data->t_infomask2 == expected->t_data->t_infomask2 &&
           ((got->t_data->t_infomask ^ expected->t_data->t_infomask) & ~HEAP_XACT_MASK) == 0 &&
           bytes_from(got, start) == bytes_from(expected, start);
}

RandomRow deform(HeapTuple tuple, TupleDesc shape) {
    const RandomRow row{static_cast<Datum*>(palloc0(sizeof(Datum) * shape->natts)),
                        static_cast<bool*>(palloc0(shape->natts))};
    heap_deform_tuple(tuple, shape, row.values, row.nulls);
    return row;
}

// The tuple that the server makes of a row's first columns.
HeapTuple form_first(int columns, TupleDesc shape, const RandomRow& row) {
    TupleDesc shorter = CreateTemplateTupleDesc(columns);
    for (int i = 1; i <= columns; ++i) {
        TupleDescCopyEntry(shorter, i, shape, i);
    }
    return heap_form_tuple(shorter, row.values, row.nulls);
}

// The packer leaves out trailing NULLs, but no column that has a default. A row with an external value stays whole.
bool packs_alike(TupleDesc shape, const RandomRow& row) {
    HeapTuple whole = heap_form_tuple(shape, row.values, row.nulls);
    int columns = shape->natts;
    while (!HeapTupleHasExternal(whole) && columns > 0 && row.nulls[columns - 1] &&
           !TupleDescAttr(shape, columns - 1)->atthasmissing) {
        --columns;
    }
    HeapTuple packed = pg::Packer(shape).pack(row.values, row.nulls, CurrentMemoryContext);
    return same_tuple(packed, form_first(columns, shape, row)) &&
           std::equal(row.nulls, row.nulls + shape->natts, deform(packed, shape).nulls);
}

bool prepends_alike(TupleDesc shape, const RandomRow& row, RandomRows& random) {
    const int count = 1 + random.below(8);
    TupleDesc wider = CreateTemplateTupleDesc(count + shape->natts);
    Vector<int64> head;
    Vector<Datum> values;
    Vector<bool> nulls;
    for (int i = 0; i < count; ++i) {
        TupleDescInitEntry(wider, i + 1, "head", INT8OID, -1, 0);
        head.push_back(random.below(PG_INT32_MAX));
        values.push_back(Int64GetDatum(head.back()));
        nulls.push_back(false);
    }
    for (int i = 0; i < shape->natts; ++i) {
        TupleDescCopyEntry(wider, count + i + 1, shape, i + 1);
        values.push_back(row.values[i]);
        nulls.push_back(row.nulls[i]);
    }
    HeapTuple got = pg::prepend_columns(std::as_bytes(std::span(head.data(), head.size())), count,
                                        heap_form_tuple(shape, row.values, row.nulls), CurrentMemoryContext);
    return same_tuple(got, heap_form_tuple(wider, values.data(), nulls.data()));
}

// Reads some columns, in any order, of a tuple that may be older than the table's last columns.
bool unpacks_alike(TupleDesc shape, const RandomRow& row, RandomRows& random) {
    HeapTuple tuple = form_first(random.below(2) == 0 ? shape->natts : random.below(shape->natts + 1), shape, row);
    Vector<int> positions;
    for (int i = 0; i < shape->natts; ++i) {
        if (random.below(2) == 0) {
            positions.insert(positions.begin() + random.below(static_cast<int>(positions.size()) + 1), i);
        }
    }
    Vector<Datum> values(positions.size());
    Vector<bool> nulls(positions.size());
    pg::Unpacker(shape, {positions.data(), positions.size()}).unpack(tuple, values.data(), nulls.data());
    const RandomRow expected = deform(tuple, shape);
    for (std::size_t i = 0; i < positions.size(); ++i) {
        if (nulls[i] != expected.nulls[positions[i]] || (!nulls[i] && values[i] != expected.values[positions[i]])) {
            return false;
        }
    }
    return true;
}

// Returns the first part that disagrees with the server on this seed's shape, or null.
const char* first_difference(uint32 seed, const Vector<Datum>& stored) {
    RandomRows random(seed, stored);
    TupleDesc shape = random.shape();
    for (int round = 0; round < 10; ++round) {
        const RandomRow row = random.row(shape);
        if (!packs_alike(shape, row)) {
            return "Packer";
        }
        if (!prepends_alike(shape, row, random)) {
            return "prepend_columns";
        }
        if (!unpacks_alike(shape, row, random)) {
            return "Unpacker";
        }
    }
    return nullptr;
}

} // namespace
} // namespace cdc::test

extern "C" {
// tuple_difference(seed int, compressed text, external text)
PG_FUNCTION_INFO_V1(tuple_difference);
Datum tuple_difference(PG_FUNCTION_ARGS) {
    return cdc::pg::guard([&] {
        if (!VARATT_IS_COMPRESSED(PG_GETARG_POINTER(1)) || !VARATT_IS_EXTERNAL_ONDISK(PG_GETARG_POINTER(2))) {
            elog(ERROR, "tuple_difference needs a compressed value and an external one");
        }
        const char* part = cdc::test::first_difference(PG_GETARG_INT32(0), {PG_GETARG_DATUM(1), PG_GETARG_DATUM(2)});
        return CStringGetTextDatum(part == nullptr ? "none" : part);
    });
}
}
