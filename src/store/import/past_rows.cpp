#include "store/import/past_rows.hpp"

#include "pg/memory.hpp"
#include "store/schema/key.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

// The period comes first, where the sort finds it at once.
TupleDesc shape_of_past_rows(const catalog::Instance& instance) {
    Vector<pg::Column> columns{{"hdr__from", {TIMESTAMPTZOID}},
                               {"hdr__to", {TIMESTAMPTZOID}},
                               {"hdr__is_optional", {BOOLOID}},
                               {"hdr__operation", {CHAROID}}};
    const Vector<pg::Column> values = instance.all_columns();
    columns.insert(columns.end(), values.begin(), values.end());
    columns.push_back({"hdr__user", {TEXTOID}});
    columns.push_back({"hdr__actor", {TEXTOID}});
    return pg::shape_with(columns);
}

} // namespace

PastRows::PastRows(const catalog::Instance& instance)
    : values_(static_cast<int>(instance.columns.size())),
      in_(MakeSingleTupleTableSlot(shape_of_past_rows(instance), &TTSOpsVirtual)),
      out_(MakeSingleTupleTableSlot(in_->tts_tupleDescriptor, &TTSOpsMinimalTuple)) {
    Vector<AttrNumber> columns;
    Vector<Oid> orderings;
    Vector<Oid> collations;
    const auto sort_by = [&](int position, Oid ordering, Oid collation) {
        columns.push_back(static_cast<AttrNumber>(position + 1));
        orderings.push_back(ordering);
        collations.push_back(collation);
    };
    for (const int i : instance.key_indexes()) {
        sort_by(first_value + i, ordering_of(instance.columns[i]), instance.columns[i].type.collation);
    }
    for (const Field bound : {from, to}) {
        sort_by(bound, lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_LT_OPR)->lt_opr, InvalidOid);
    }
    Vector<bool> nulls_first(columns.size(), false);
    sort_ = tuplesort_begin_heap(in_->tts_tupleDescriptor, static_cast<int>(columns.size()), columns.data(),
                                 orderings.data(), collations.data(), nulls_first.data(), work_mem, nullptr,
                                 TUPLESORT_NONE);
}

PastRows::~PastRows() {
    ExecDropSingleTupleTableSlot(out_);
    ExecDropSingleTupleTableSlot(in_);
    tuplesort_end(sort_);
}

void PastRows::add(const PastRow& row) {
    ExecClearTuple(in_);
    const auto set = [&](int position, NullableDatum value) {
        in_->tts_values[position] = value.value;
        in_->tts_isnull[position] = value.isnull;
    };
    set(from, {TimestampTzGetDatum(row.from), false});
    set(to, {TimestampTzGetDatum(row.to), false});
    set(is_optional, {BoolGetDatum(row.is_optional), false});
    set(operation, {CharGetDatum(row.operation), false});
    std::copy_n(row.image.values, values_, in_->tts_values + first_value);
    std::copy_n(row.image.nulls, values_, in_->tts_isnull + first_value);
    set(first_value + values_, row.user);
    set(first_value + values_ + 1, row.actor);
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(in_));
    ++size_;
}

void PastRows::for_each(FunctionRef<void(const PastRow&)> visit) {
    tuplesort_performsort(sort_);
    const pg::Scratch per_row;
    const int user = first_value + values_;
    while (tuplesort_gettupleslot(sort_, true, false, out_, nullptr)) {
        per_row.reset();
        const pg::InContext scope(per_row);
        const pg::Row row(out_);
        visit({.image = {out_->tts_values + first_value, out_->tts_isnull + first_value},
               .from = row.get<int64>(from),
               .to = row.get<int64>(to),
               .is_optional = row.get<bool>(is_optional),
               .operation = row.get<char>(operation),
               .user = {row.datum(user), row.is_null(user)},
               .actor = {row.datum(user + 1), row.is_null(user + 1)}});
    }
}

} // namespace cdc::store
