#include "capture/row_buffer.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "access/heapam.h"
}

namespace cdc::capture {
namespace {

// Enough for a few pages, and little enough to stay in the processor's cache.
constexpr std::size_t buffered_bytes = 32768;

} // namespace

void insert_change(Oid table, TransactionChanges& batch, HeapTuple row) {
    heap_insert(pg::OpenRelation(table, NoLock), row, GetCurrentCommandId(true), 0, nullptr);
    batch.add_row(row->t_self);
    heap_freetuple(row);
}

void RowBuffer::switch_to(Oid table, TransactionChanges& batch) {
    flush();
    std::for_each(slots_.begin(), slots_.end(), ExecDropSingleTupleTableSlot);
    slots_.clear();
    const pg::InContext scope(memory_);
    shape_ = CreateTupleDescCopy(pg::OpenRelation(table, NoLock)->rd_att);
    table_ = table;
    batch_ = &batch;
}

void RowBuffer::add(Oid table, TransactionChanges& batch, HeapTuple row) {
    if (&batch != batch_) {
        switch_to(table, batch);
    }
    if (rows_ == slots_.size()) {
        const pg::InContext scope(memory_);
        slots_.push_back(MakeSingleTupleTableSlot(shape_, &TTSOpsHeapTuple));
    }
    ExecStoreHeapTuple(row, slots_[rows_++], true);
    bytes_ += row->t_len;
}

void RowBuffer::flush_if_full() {
    if (bytes_ >= buffered_bytes) {
        flush();
    }
}

void RowBuffer::flush() {
    if (rows_ == 0) {
        return;
    }
    {
        Assert(batch_ != nullptr && rows_ <= slots_.size());
        const pg::Scratch toasted;
        const pg::InContext scope(toasted);
        heap_multi_insert(pg::OpenRelation(table_, NoLock), slots_.data(), static_cast<int>(rows_),
                          GetCurrentCommandId(true), 0, nullptr);
    }
    for (TupleTableSlot* slot : std::span(slots_.data(), std::exchange(rows_, 0))) {
        batch_->add_row(slot->tts_tid);
        ExecClearTuple(slot);
    }
    bytes_ = 0;
}

} // namespace cdc::capture
