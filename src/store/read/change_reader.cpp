#include "store/read/change_reader.hpp"

#include "catalog/cursor.hpp"
#include "core/mask.hpp"
#include "store/read/change_order.hpp"
#include "store/read/key_search.hpp"

extern "C" {
#include "catalog/pg_operator.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

// A sorted row has these, then the values, then the old values. `place` is set only where it may be needed.
enum Field { lsn, time, login, actor, place, sequence, kind, flags, changed, omitted, header_fields };

capture::Image values_of(Datum* values, bool* nulls) {
    return {values + header_fields, nulls + header_fields};
}

bool has_flag(const Datum* values, int16 flag) {
    return (DatumGetInt16(values[flags]) & flag) != 0;
}

int16 stored_flags(const catalog::Instance& instance, const capture::ChangeLayout& layout, ItemPointerData row) {
    ChangeFetcher fetcher(instance, SnapshotAny);
    return DatumGetInt16(pg::Row(fetcher.fetch(row)).datum(layout.flags));
}

} // namespace

bool Change::updates(int ordinal) const {
    return !mask.isnull && mask::test(pg::bytes_of(mask.value), ordinal);
}

ChangeReader::ChangeReader(const catalog::Instance& instance, Lsn after, ChangeCompleter* completer)
    : instance_(instance), layout_(instance, pg::OpenRelation(instance.change_table, AccessShareLock)), keys_(instance),
      key_indexes_(instance.key_indexes()),
      completer_(completer), positions_{layout_.sequence, layout_.operation, layout_.flags, layout_.mask,
                                        layout_.omitted},
      wanted_after_(after) {
    positions_.insert(positions_.end(), layout_.values.begin(), layout_.values.end());
    for (const int position : layout_.old_values) {
        old_values_.push_back(position < 0 ? -1 : sequence + static_cast<int>(positions_.size()));
        if (position >= 0) {
            positions_.push_back(position);
        }
    }
    begin_sort();
}

ChangeReader::ChangeReader(const catalog::Instance& instance, const Selection& selection, const KeyFilter* filter,
                           ChangeCompleter* completer)
    : ChangeReader(instance, selection.range.after, completer) {
    const auto passes = [&](TupleTableSlot* row) { return is_wanted(row, filter); };
    const auto add = [&](TupleTableSlot* row, const Commit& commit) { add_to_sort(row, commit, filter); };
    if (selection.search != nullptr) {
        missing_rows_ = selection.search->scan(layout_, selection, passes, add);
        is_own_abridged_ = selection.search->has_abridged();
    } else {
        missing_rows_ = scan_changes(instance, layout_, selection, add);
    }
    finish_sort(selection, filter);
}

ChangeReader::ChangeReader(const catalog::Instance& instance, const Selection& selection,
                           FunctionRef<void(ChangeVisitor)> rows, Order order)
    : ChangeReader(instance, selection.range.after, nullptr) {
    order_ = order;
    rows([&](TupleTableSlot* row, const Commit& commit) { add_to_sort(row, commit, nullptr); });
    finish_sort(selection, nullptr);
}

void ChangeReader::finish_sort(const Selection& selection, const KeyFilter* filter) {
    if (needs_preceding_) {
        follow_preceding_rows(selection, filter);
    }
    tuplesort_performsort(sort_);
    fetch();
}

ChangeReader::~ChangeReader() {
    ExecDropSingleTupleTableSlot(ahead_);
    ExecDropSingleTupleTableSlot(input_);
    tuplesort_end(sort_);
}

void ChangeReader::begin_sort() {
    const pg::OpenRelation table(instance_.change_table, NoLock);
    shape_ = CreateTemplateTupleDesc(sequence + static_cast<int>(positions_.size()));
    AttrNumber number = 0;
    for (const Oid type : {INT8OID, TIMESTAMPTZOID, TEXTOID, TEXTOID, TIDOID}) {
        TupleDescInitEntry(shape_, ++number, nullptr, type, -1, 0);
    }
    for (const int position : positions_) {
        TupleDescCopyEntry(shape_, ++number, table->rd_att, static_cast<AttrNumber>(position + 1));
    }
    input_ = MakeSingleTupleTableSlot(shape_, &TTSOpsVirtual);
    ahead_ = MakeSingleTupleTableSlot(shape_, &TTSOpsMinimalTuple);

    Vector<AttrNumber> columns;
    Vector<Oid> orderings;
    Vector<Oid> collations;
    const auto order_by = [&](int field, Oid ordering, Oid collation) {
        columns.push_back(static_cast<AttrNumber>(field + 1));
        orderings.push_back(ordering);
        collations.push_back(collation);
    };
    for (const int i : key_indexes_) {
        order_by(header_fields + i, ordering_of(instance_.columns[i]), instance_.columns[i].type.collation);
    }
    order_by(lsn, Int8LessOperator, InvalidOid);
    order_by(sequence, Int4LessOperator, InvalidOid);
    // The rows that a change of the table's key has made of one change share its number: B before U, D before I.
    order_by(kind, lookup_type_cache(CHAROID, TYPECACHE_LT_OPR)->lt_opr, InvalidOid);
    Vector<bool> nulls_first(columns.size(), false);
    sort_ = tuplesort_begin_heap(shape_, static_cast<int>(columns.size()), columns.data(), orderings.data(),
                                 collations.data(), nulls_first.data(), work_mem, nullptr, TUPLESORT_NONE);
}

bool ChangeReader::is_wanted(TupleTableSlot* row, const KeyFilter* filter) {
    if (filter == nullptr) {
        return true;
    }
    const capture::Image key = values_of(input_->tts_values, input_->tts_isnull);
    for (const int i : key_indexes_) {
        key.values[i] = slot_getattr(row, layout_.values[i] + 1, &key.nulls[i]);
    }
    return (*filter)(key);
}

void ChangeReader::add_to_sort(TupleTableSlot* row, const Commit& commit, const KeyFilter* filter) {
    if (!is_wanted(row, filter)) {
        return;
    }
    slot_getallattrs(row);
    ExecClearTuple(input_);
    Datum* values = input_->tts_values;
    bool* nulls = input_->tts_isnull;
    for (std::size_t i = 0; i < positions_.size(); ++i) {
        values[sequence + i] = row->tts_values[positions_[i]];
        nulls[sequence + i] = row->tts_isnull[positions_[i]];
    }
    const auto set = [&](Field field, NullableDatum value) {
        values[field] = value.value;
        nulls[field] = value.isnull;
    };
    set(lsn, {Int64GetDatum(commit.lsn), false});
    set(time, {TimestampTzGetDatum(commit.time), false});
    set(login, commit.login);
    const NullableDatum author = commit.actor_of(DatumGetInt32(values[sequence]));
    set(actor, author);
    const bool is_complete = nulls[omitted] && (has_flag(values, capture::flag::replaces_original) ||
                                                DatumGetChar(values[kind]) == capture::operation::insert);
    set(place, {PointerGetDatum(&row->tts_tid), is_complete});
    if (!nulls[omitted] || has_flag(values, capture::flag::may_be_late)) {
        if (!needs_preceding_) {
            const pg::InContext scope(own_memory_);
            needs_preceding_.emplace(instance_);
        }
        needs_preceding_->add(values_of(values, nulls));
    }
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
    if (commit.actors != nullptr && !author.isnull) {
        pfree(DatumGetPointer(author.value));
    }
    rows_ += commit.lsn > wanted_after_ ? 1 : 0;
}

// The unapplied changes that the selection leaves out are read too, for the keys that need their values.
void ChangeReader::follow_preceding_rows(const Selection& selection, const KeyFilter* filter) {
    const std::optional<catalog::Cursor> loaded = catalog::read_cursor(instance_.id, selection.snapshot);
    if (!loaded) {
        return;
    }
    preceding_.emplace(instance_, selection.snapshot);
    applied_ = loaded->lsn;
    const auto is_needed = [&](const capture::Image& key) {
        return needs_preceding_->may_have(key) && (filter == nullptr || (*filter)(key));
    };
    const KeyFilter needed = is_needed;
    const auto add = [&](TupleTableSlot* row, const Commit& commit) { add_to_sort(row, commit, &needed); };
    scan_changes(instance_, layout_, {.snapshot = selection.snapshot, .range = {applied_, wanted_after_}}, add);
    if (selection.commits != nullptr) {
        const auto is_left_out = [&](Lsn number, TimestampTz instant) {
            return !(*selection.commits)(number, instant);
        };
        const CommitFilter left_out = is_left_out;
        const capture::Range unapplied{std::max(applied_, wanted_after_), selection.range.through};
        scan_changes(instance_, layout_, {.snapshot = selection.snapshot, .range = unapplied, .commits = &left_out},
                     add);
    }
}

void ChangeReader::fetch() {
    CHECK_FOR_INTERRUPTS();
    if (tuplesort_gettupleslot(sort_, true, false, ahead_, nullptr)) {
        slot_getallattrs(ahead_);
    }
}

// Copies the row ahead, whose memory the sort takes back at the next fetch.
Change ChangeReader::take_change() {
    const capture::Image row = capture::Image::allocate(shape_->natts);
    heap_deform_tuple(ExecCopySlotHeapTuple(ahead_), shape_, row.values, row.nulls);
    fetch();
    Change change{.commit = {DatumGetInt64(row.values[lsn]),
                             DatumGetTimestampTz(row.values[time]),
                             {row.values[login], row.nulls[login]},
                             {row.values[actor], row.nulls[actor]}},
                  .sequence = DatumGetInt32(row.values[sequence]),
                  .stored_sequence = DatumGetInt32(row.values[sequence]),
                  .operation = DatumGetChar(row.values[kind]),
                  .replaces_original = has_flag(row.values, capture::flag::replaces_original),
                  .may_be_late = has_flag(row.values, capture::flag::may_be_late),
                  .changes_key = has_flag(row.values, capture::flag::changes_key),
                  .lacks_values = has_flag(row.values, capture::flag::lacks_values),
                  .mask = {row.values[changed], row.nulls[changed]},
                  .before = {},
                  .after = values_of(row.values, row.nulls)};
    if (!row.nulls[place]) {
        change.place = *reinterpret_cast<ItemPointer>(DatumGetPointer(row.values[place]));
    }
    if (!row.nulls[omitted] && preceding_) {
        restore_omitted(change, row);
    }
    if (change.lacks_values && completer_ != nullptr) {
        completer_->distrust_store();
    }
    if (capture::operation::fired(change.operation) == capture::operation::update) {
        change.before = before_update(change, row);
    } else if (capture::operation::fired(change.operation) != capture::operation::insert) {
        change.before = std::exchange(change.after, {});
    }
    return change;
}

void ChangeReader::restore_omitted(Change& change, const capture::Image& row) {
    const bool is_update = capture::operation::fired(change.operation) == capture::operation::update;
    Vector<Completion> omissions;
    NullableDatum still_omitted{pg::zeroed_bytea(mask::size_for(static_cast<int>(instance_.columns.size()))), true};
    for (const catalog::StoredColumn& column : instance_.columns) {
        const int i = column.ordinal - 1;
        const bool is_updated = change.updates(column.ordinal);
        const int position = layout_.old_position(i, is_updated);
        if (position < 0 || !mask::test(pg::bytes_of(row.values[omitted]), column.ordinal)) {
            continue;
        }
        const NullableDatum value = change.commit.lsn <= applied_
                                        ? preceding_->applied_value(change.after, column, change.commit.time)
                                        : preceding_->value(change.after, column);
        const int field = is_updated ? old_values_[i] : header_fields + i;
        row.values[field] = value.value;
        row.nulls[field] = value.isnull;
        const bool stays = is_update && !is_updated;
        change.lacks_values |= value.isnull && stays;
        if (completer_ != nullptr && !value.isnull &&
            completer_->leaves_out({change.after, column, value.value, change.commit, stays})) {
            mask::set(pg::bytes_of(still_omitted.value), column.ordinal);
            still_omitted.isnull = false;
        } else {
            omissions.push_back({position, value});
        }
    }
    if (change.lacks_values) {
        omissions.push_back(
            {layout_.flags, {Int16GetDatum(DatumGetInt16(row.values[flags]) | capture::flag::lacks_values), false}});
    }
    if (completer_ != nullptr && !omissions.empty()) {
        omissions.push_back({layout_.omitted, still_omitted});
        completer_->complete(change.commit.lsn, change.place, omissions);
    }
}

capture::Image ChangeReader::before_update(const Change& change, const capture::Image& row) const {
    const std::span<const std::uint8_t> bits =
        change.mask.isnull ? std::span<std::uint8_t>() : pg::bytes_of(change.mask.value);
    const capture::Image before = capture::Image::allocate(old_values_.size());
    for (int i = 0; i < static_cast<int>(old_values_.size()); ++i) {
        const int field = old_values_[i] >= 0 && mask::test(bits, i + 1) ? old_values_[i] : header_fields + i;
        before.values[i] = row.values[field];
        before.nulls[i] = row.nulls[field];
    }
    return before;
}

void ChangeReader::read_transaction() {
    memory_[turn_].reset();
    const pg::InContext scope(memory());
    changes_.clear();
    starts_key_ |= ahead_starts_key_;
    if (preceding_ && ahead_starts_key_) {
        preceding_->start_key();
    }
    for (bool same_transaction = true; same_transaction;) {
        Change change = take_change();
        Assert(changes_.empty() ||
               (changes_.back().commit.lsn == change.commit.lsn && changes_.back().sequence <= change.sequence));
        if (!changes_.empty() && changes_.back().operation == capture::operation::before) {
            change.before = changes_.back().before;
            changes_.pop_back();
        }
        changes_.push_back(change);
        ahead_starts_key_ =
            TTS_EMPTY(ahead_) || !keys_.same(change.image(), values_of(ahead_->tts_values, ahead_->tts_isnull));
        same_transaction = !ahead_starts_key_ && DatumGetInt64(ahead_->tts_values[lsn]) == change.commit.lsn;
    }
    const bool keeps_order = order_ == Order::stored && changes_.front().commit.lsn > wanted_after_;
    if (changes_.size() > 1 && !keeps_order && !(is_own_abridged_ && changes_.front().commit.lsn == last_lsn)) {
        order_transaction();
    }
    if (preceding_ && !ahead_starts_key_ && changes_.back().commit.lsn > applied_) {
        preceding_->follow(changes_.back().after);
    }
}

// A circle of changes that may begin anywhere begins at the preceding row. The change that replaced the preceding row
// is flagged as if it had replaced the original.
void ChangeReader::order_transaction() {
    const bool knows_preceding = preceding_ && changes_.front().commit.lsn > applied_;
    Vector<Change> fired = knows_preceding ? changes_ : Vector<Change>();
    put_in_order(instance_, changes_);
    if (!knows_preceding || !may_begin_anywhere(instance_, changes())) {
        return;
    }
    const capture::Image& row = preceding_->row(changes_.front().image());
    const auto replaces_row = [&](const Change& change) { return row && same_row(instance_, change.before, row); };
    const auto first = std::find_if(fired.begin(), fired.end(), replaces_row);
    if (first == fired.end() || replaces_row(changes_.front())) {
        return;
    }
    first->replaces_original = true;
    if (completer_ != nullptr) {
        const int stored = stored_flags(instance_, layout_, first->place);
        const auto known =
            static_cast<int16>((stored | capture::flag::replaces_original) & ~capture::flag::may_be_late);
        completer_->complete(first->commit.lsn, first->place, {{layout_.flags, {Int16GetDatum(known), false}}});
    }
    changes_.assign(fired.begin(), fired.end());
    put_in_order(instance_, changes_);
}

bool ChangeReader::next() {
    turn_ = 1 - turn_;
    starts_key_ = false;
    while (!TTS_EMPTY(ahead_)) {
        read_transaction();
        if (changes_.front().commit.lsn <= wanted_after_) {
            continue;
        }
        // Under a deferrable key, a row that came and went may have shared its key with a row that stayed. The
        // passing row's changes are left out, since a replay would delete the row that stayed.
        if (!instance_.deferrable_key || order_ == Order::stored || changes_.front().before || changes_.back().after) {
            ++steps_;
            return true;
        }
    }
    return false;
}

} // namespace cdc::store
