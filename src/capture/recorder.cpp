#include "capture/recorder.hpp"

#include "catalog/cursor.hpp"
#include "pg/compat.hpp"
#include "pg/memory.hpp"

namespace cdc::capture {
namespace {

HeapTuple tuple_in(TupleTableSlot* row) {
    return row == nullptr ? nullptr : ExecFetchSlotHeapTuple(row, false, nullptr);
}

// A nested statement has replaced the row before it could be recorded.
bool is_overtaken(HeapTuple row) {
    const uint16 flags = row->t_data->t_infomask;
    return (flags & HEAP_XMAX_INVALID) == 0 && !HEAP_XMAX_IS_LOCKED_ONLY(flags) &&
           TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(row->t_data));
}

} // namespace

Recorder* Recorder::start(Relation table, RowBuffer* buffer) {
    const Route* route = route_from(table);
    return route == nullptr ? nullptr : pg::make<Recorder>(*route, table, buffer);
}

Recorder::Recorder(const Route& route, Relation table, RowBuffer* buffer)
    : route_(route), writer_(route.instance, route.layout, buffer) {
    if (!route.is_direct) {
        before_ = Image::allocate(route.positions.size());
        after_ = Image::allocate(route.positions.size());
    }
    if (route.has_virtual_columns) {
        prepare_virtual_columns(table);
    }
    if (OpenChanges& batch = batch_for(route.instance.id); batch.changes == 0) {
        batch.file = route.file;
    }
}

void Recorder::prepare_virtual_columns(Relation table) {
    expressions_ = CreateStandaloneExprContext();
    for (const int position : route_.positions) {
        Expr* expression = position < 0 ? nullptr : pg::compat::virtual_column(table, position);
        virtual_columns_.push_back(ExecPrepareExpr(expression, CreateExecutorState()));
    }
}

// COPY FREEZE freezes rows of this transaction, so only the raw xmin tells.
Cause Recorder::cause_of(HeapTuple old_row, HeapTuple new_row) {
    const bool is_original =
        old_row != nullptr && !TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(old_row->t_data));
    return {.replaces_original = is_original,
            .is_overtaken = new_row != nullptr && is_overtaken(new_row),
            .may_omit = is_original && HeapTupleHasExternal(old_row) && store_has_every_row(),
            .changes_key = old_row != nullptr && HeapTupleHeaderIndicatesMovedPartitions(old_row->t_data)};
}

// The answer holds for the whole statement: making the table stale needs a lock that conflicts with the statement's
// own. SnapshotSelf takes no predicate locks.
bool Recorder::store_has_every_row() {
    if (const catalog::Instance& instance = route_.instance; !store_has_every_row_.has_value()) {
        store_has_every_row_ = !instance.deferrable_key && catalog::read_cursor(instance.id, SnapshotSelf) &&
                               !catalog::is_stale(instance.id, SnapshotSelf);
    }
    return *store_has_every_row_;
}

void Recorder::record(TupleTableSlot* old_row, TupleTableSlot* new_row, const char* actor) {
    Assert(old_row != nullptr || new_row != nullptr);
    HeapTuple before = tuple_in(old_row);
    HeapTuple after = tuple_in(new_row);
    Cause cause = cause_of(before, after);
    OpenChanges& batch = batch_for(route_.instance.id);
    note_actor(batch, actor);
    const CommandId statement = ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : FirstCommandId;
    cause.may_be_late = statement < batch.latest_statement;
    batch.latest_statement = std::max(batch.latest_statement, statement);
    ++batch.rows_seen;
    if (HeapTuple sole = before == nullptr ? after : after == nullptr ? before : nullptr; can_store_whole(sole)) {
        writer_.write_whole(batch, after == nullptr ? operation::remove : operation::insert, sole, cause);
        return;
    }
    if (expressions_ != nullptr) {
        ResetExprContext(expressions_);
    }
    writer_.write(batch, read(old_row, before_), read(new_row, after_), cause);
}

// Whether the bytes of a deleted or inserted row can be stored as they are.
bool Recorder::can_store_whole(HeapTuple row) const {
    return row != nullptr && route_.is_direct && route_.layout.starts_like_source && !HeapTupleHasExternal(row) &&
           static_cast<std::size_t>(HeapTupleHeaderGetNatts(row->t_data)) == route_.positions.size();
}

Image Recorder::read(TupleTableSlot* row, const Image& image) const {
    if (row == nullptr) {
        return {};
    }
    slot_getallattrs(row);
    if (route_.is_direct) {
        return {row->tts_values, row->tts_isnull};
    }
    for (std::size_t i = 0; i < route_.positions.size(); ++i) {
        if (const int position = route_.positions[i]; position >= 0) {
            image.values[i] = row->tts_values[position];
            image.nulls[i] = row->tts_isnull[position];
        }
    }
    for (std::size_t i = 0; i < virtual_columns_.size(); ++i) {
        if (virtual_columns_[i] != nullptr) {
            expressions_->ecxt_scantuple = row;
            image.values[i] = ExecEvalExprSwitchContext(virtual_columns_[i], expressions_, &image.nulls[i]);
        }
    }
    return image;
}

} // namespace cdc::capture
