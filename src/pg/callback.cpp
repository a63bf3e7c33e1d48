#include "pg/callback.hpp"

#include "pg/error.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::pg {
namespace {

Callback* running_callback = nullptr;

[[noreturn]] void refuse_callback() {
    fail(ERRCODE_FEATURE_NOT_SUPPORTED, "cdc.call_back() is only for the statements that pg_cdc generates");
}

} // namespace

// A NULL that is cast to a domain would be checked, and an element of a NULL array isn't.
Sql Callback::call(int task, Oid result, const Vector<TypedSql>& arguments) {
    Signature& signature = signatures_.emplace_back(Signature{task, result, {}});
    for (const TypedSql& argument : arguments) {
        signature.arguments.push_back(argument.type);
    }
    const Sql sample = sql(get_typtype(result) == TYPTYPE_DOMAIN ? "(NULL::{type}[])[1]" : "NULL::{type}",
                           {{"type", ColumnType{result}.name()}});
    return sql("cdc.call_back({number}, {sample}, ROW({arguments}))",
               {{"number", signatures_.size() - 1},
                {"sample", sample},
                {"arguments", join_each(arguments, [](const TypedSql& argument) { return argument.value; })}});
}

void Callback::run(FunctionRef<void()> body) {
    with_value(running_callback, this, body);
}

NullableDatum Callback::answer(int number, Oid result, Datum arguments) {
    Callback* callback = running_callback;
    if (callback == nullptr || number < 0 || number >= static_cast<int>(callback->signatures_.size())) {
        refuse_callback();
    }
    const Signature& signature = callback->signatures_[number];
    HeapTupleData tuple{};
    tuple.t_data = DatumGetHeapTupleHeader(arguments);
    tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
    TupleDesc shape =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(tuple.t_data), HeapTupleHeaderGetTypMod(tuple.t_data));
    bool fits = result == signature.result && shape->natts == static_cast<int>(signature.arguments.size());
    for (int i = 0; fits && i < shape->natts; ++i) {
        const Oid type = TupleDescAttr(shape, i)->atttypid;
        fits = type == signature.arguments[i] ||
               (type != InvalidOid && getBaseType(type) == getBaseType(signature.arguments[i]));
    }
    if (!fits) {
        refuse_callback();
    }
    Vector<Datum> values(shape->natts);
    Vector<bool> nulls(shape->natts);
    heap_deform_tuple(&tuple, shape, values.data(), nulls.data());
    ReleaseTupleDesc(shape);
    // The function isn't reentrant.
    running_callback = nullptr;
    const NullableDatum value = callback->function_(signature.task, Row(values.data(), nulls.data()));
    running_callback = callback;
    return value;
}

} // namespace cdc::pg
