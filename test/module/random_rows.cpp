#include "random_rows.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "access/tupdesc_details.h"
}

namespace cdc::test {
namespace {

// Every alignment, by value and by reference, of fixed and of variable length.
constexpr std::array<Oid, 14> column_types{BOOLOID,   INT2OID, INT4OID,    INT8OID, TIDOID,  UUIDOID,  INTERVALOID,
                                           TIMETZOID, NAMEOID, MACADDROID, TEXTOID, TEXTOID, BYTEAOID, FLOAT8ARRAYOID};

} // namespace

TupleDesc RandomRows::shape() {
    const int columns = below(50) == 0 ? below(MaxHeapAttributeNumber - 8) : below(20);
    TupleDesc shape = CreateTemplateTupleDesc(columns);
    for (int i = 0; i < columns; ++i) {
        TupleDescInitEntry(shape, i + 1, "c", column_types.at(below(column_types.size())), -1, 0);
        FormData_pg_attribute* column = TupleDescAttr(shape, i);
        column->attstorage = below(5) == 0 ? TYPSTORAGE_PLAIN : column->attstorage;
        column->attisdropped = below(15) == 0;
    }
    if (below(3) == 0) {
        add_defaults(shape);
    }
#if PG_VERSION_NUM >= 180000
    for (int i = 0; i < columns; ++i) {
        populate_compact_attribute(shape, i);
    }
#endif
    return shape;
}

void RandomRows::add_defaults(TupleDesc shape) {
    shape->constr = pg::make<TupleConstr>();
    shape->constr->missing = static_cast<AttrMissing*>(palloc0(sizeof(AttrMissing) * shape->natts));
    for (int i = 0; i < shape->natts; ++i) {
        // The server keeps defaults that are passed by reference in a cache that would outlast this test's memory.
        if (FormData_pg_attribute* column = TupleDescAttr(shape, i);
            column->attbyval && !column->attisdropped && below(3) == 0) {
            column->atthasmissing = true;
            shape->constr->missing[i] = {true, value(*column)};
        }
    }
}

RandomRow RandomRows::row(TupleDesc shape) {
    const RandomRow row{static_cast<Datum*>(palloc0(sizeof(Datum) * shape->natts)),
                        static_cast<bool*>(palloc0(shape->natts))};
    const int nulls_in_ten = std::array{0, 0, 1, 5, 10}.at(below(5));
    const int filled = below(3) == 0 ? below(shape->natts + 1) : shape->natts;
    for (int i = 0; i < shape->natts; ++i) {
        const FormData_pg_attribute& column = *TupleDescAttr(shape, i);
        row.nulls[i] = i >= filled || column.attisdropped || below(10) < nulls_in_ten;
        row.values[i] = row.nulls[i] ? 0 : value(column);
    }
    return row;
}

Datum RandomRows::value(const FormData_pg_attribute& column) {
    return column.attlen < 0 ? varlena() : fetch_att(bytes(column.attlen), column.attbyval, column.attlen);
}

// The sizes gather where a value stops fitting a short header, and where a long header's first byte is zero.
Datum RandomRows::varlena() {
    if (below(12) == 0) {
        return stored_.at(below(static_cast<int>(stored_.size())));
    }
    const int size = std::array{0, 0, 56, 122, 248}.at(below(5)) + below(9);
    char* value = bytes(VARHDRSZ + size);
    if (size + VARHDRSZ_SHORT <= VARATT_SHORT_MAX && below(3) == 0) {
        SET_VARSIZE_SHORT(value, size + VARHDRSZ_SHORT);
    } else {
        SET_VARSIZE(value, size + VARHDRSZ);
    }
    return PointerGetDatum(value);
}

// Zeros are frequent, because they look like padding.
char* RandomRows::bytes(std::size_t size) {
    auto* first = static_cast<char*>(palloc(size));
    std::generate_n(first, size, [&] { return static_cast<char>(below(4) == 0 ? 0 : below(256)); });
    return first;
}

} // namespace cdc::test
