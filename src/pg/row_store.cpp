#include "pg/row_store.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "utils/tuplestore.h"
}

namespace cdc::pg {

RowStore::RowStore(const Vector<Column>& columns) : RowStore(shape_with(columns)) {}

RowStore::RowStore(TupleDesc shape)
    : rows_(tuplestore_begin_heap(false, false, work_mem)),
      slot_(MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple)) {}

RowStore::~RowStore() {
    ExecDropSingleTupleTableSlot(slot_);
    tuplestore_end(rows_);
}

void RowStore::add(Datum* values, bool* nulls) {
    tuplestore_putvalues(rows_, shape(), values, nulls);
    ++size_;
}

void RowStore::add(std::initializer_list<Value> values) {
    Vector<Datum> datums;
    Vector<bool> nulls;
    for (const Value& value : values) {
        datums.push_back(value.datum);
        nulls.push_back(value.is_null);
    }
    add(datums.data(), nulls.data());
}

void RowStore::add(TupleTableSlot* row) {
    tuplestore_puttupleslot(rows_, row);
    ++size_;
}

void RowStore::add_all(const Sql& query, QueryOptions options) {
    Vector<Datum> values(shape()->natts);
    Vector<bool> nulls(shape()->natts);
    for_each_row(query, {}, options, [&](const Row& row) {
        for (int i = 0; i < shape()->natts; ++i) {
            nulls[i] = row.is_null(i);
            const bool has_header = !nulls[i] && TupleDescAttr(shape(), i)->attlen == -1;
            values[i] = has_header ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(row.datum(i))) : row.datum(i);
        }
        add(values.data(), nulls.data());
    });
}

void RowStore::rewind() const {
    tuplestore_select_read_pointer(rows_, 0);
    tuplestore_rescan(rows_);
}

TupleTableSlot* RowStore::next() const {
    CHECK_FOR_INTERRUPTS();
    const InContext lasting(context_);
    return tuplestore_gettupleslot(rows_, true, false, slot_) ? slot_ : nullptr;
}

QueryOptions RowStore::as_table(const char* name) const {
    auto* relation = make<EphemeralNamedRelationData>();
    relation->md = {pstrdup(name), InvalidOid, shape(), ENR_NAMED_TUPLESTORE, static_cast<double>(size_)};
    relation->reldata = rows_;
    return {.rows = relation};
}

} // namespace cdc::pg
