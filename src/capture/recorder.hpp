// Turning the rows of one table into changes, for the length of one statement.
#pragma once

#include "capture/route.hpp"
#include "capture/row_buffer.hpp"
#include "capture/transaction.hpp"

namespace cdc::capture {

class Recorder {
public:
    // Made in the current memory context. Null if the table has no usable route.
    static Recorder* start(Relation table, RowBuffer* buffer);

    Recorder(const Route& route, Relation table, RowBuffer* buffer);

    // The rows as they are stored in the table. Either may be null. A null actor stands for the present actor.
    void record(TupleTableSlot* old_row, TupleTableSlot* new_row, const char* actor = nullptr);

private:
    void prepare_virtual_columns(Relation table);
    Cause cause_of(HeapTuple old_row, HeapTuple new_row);
    bool store_has_every_row();
    bool can_store_whole(HeapTuple row) const;
    Image read(TupleTableSlot* row, const Image& image) const;

    const Route& route_;
    ChangeWriter writer_;
    Image before_;
    Image after_;
    ExprContext* expressions_ = nullptr;
    Vector<ExprState*> virtual_columns_;
    std::optional<bool> store_has_every_row_;
};

} // namespace cdc::capture
