#include "model/engine/target.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::model {
namespace {

Oid require_row_index(Relation table, const Layout& layout) {
    const Oid index = find_index_on(table, layout, layout.identity());
    if (index == InvalidOid) {
        fail_for_lost_index(table->rd_id);
    }
    return index;
}

Columns order_within_key(const Layout& layout) {
    const Columns all = layout.identity();
    return {all.begin() + static_cast<std::ptrdiff_t>(layout.key.size()), all.end()};
}

// Whether all the rows have the layout's columns, and the same key.
[[maybe_unused]] bool are_of_one_key(const Layout& layout, const Rows& stored, const Rows& wanted) {
    const KeyType key(layout.fields(layout.key));
    const auto has_the_key = [&](Cells row) {
        const Cells first = stored.empty() ? wanted.front() : stored.front();
        bool has_it = row.size() == layout.columns.size();
        for (std::size_t i = 0; has_it && i < layout.key.size(); ++i) {
            has_it = key.compare(i, row[layout.key[i]], first[layout.key[i]]) == 0;
        }
        return has_it;
    };
    return std::all_of(stored.begin(), stored.end(), has_the_key) &&
           std::all_of(wanted.begin(), wanted.end(), has_the_key);
}

} // namespace

void fail_for_lost_index(Oid table) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("{} has lost its index on the business key", pg::display_name(table)),
             {.hint = "cdc_rebuild() makes it again."});
}

Vector<int> positions_in(Relation table, const Layout& layout) {
    Vector<int> positions;
    for (const LayoutColumn& column : layout.columns) {
        positions.push_back(column.is_absent ? -1
                                             : pg::require_column(table, column.field.name, column.field.type.type));
    }
    return positions;
}

Oid find_index_on(Relation table, const Layout& layout, const Columns& columns) {
    const Vector<int> positions = positions_in(table, layout);
    Vector<int> indexed;
    for (const std::size_t column : columns) {
        indexed.push_back(positions[column]);
    }
    return pg::find_index(table, {indexed.data(), indexed.size()});
}

Target::Target(Oid table, const Layout& layout, Snapshot snapshot)
    : layout_(layout), table_(table, AccessShareLock), positions_(positions_in(table_, layout)),
      scan_(table, require_row_index(table_, layout), snapshot),
      tie_scan_(table, require_row_index(table_, layout), snapshot), order_(order_within_key(layout)),
      order_type_(layout.fields(order_)), values_(table_->rd_att->natts), nulls_(table_->rd_att->natts) {
    for (std::size_t i = 0; i < layout.key.size(); ++i) {
        bounds_.push_back({static_cast<int>(i), BTEqualStrategyNumber, 0});
    }
    if (layout.end) {
        Columns columns = layout.key;
        columns.push_back(*layout.end);
        if (const Oid index = find_index_on(table_, layout, columns); index != InvalidOid) {
            end_scan_.emplace(table, index, snapshot);
        }
    }
    if (layout.primary_key && layout.columns[*layout.primary_key].filling == Filling::row_number) {
        row_number_ = layout.primary_key;
    }
}

void Target::add_row(const pg::IndexScan& scan, StoredRows& stored) {
    HeapTuple tuple = ExecCopySlotHeapTuple(scan.slot());
    tuple->t_self = scan.slot()->tts_tid;
    heap_deform_tuple(tuple, table_->rd_att, values_.data(), nulls_.data());
    const Cells row = layout_.new_row();
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (positions_[i] >= 0) {
            row[i] = {values_[positions_[i]], nulls_[positions_[i]]};
        }
    }
    stored.rows.push_back(row);
    stored.tuples.push_back(tuple);
}

StoredRows Target::read_lasting(TimestampTz until) {
    Vector<pg::Bound> bounds = bounds_;
    bounds.push_back({static_cast<int>(bounds_.size()), BTGreaterEqualStrategyNumber, TimestampTzGetDatum(until)});
    StoredRows found;
    for (end_scan_->seek({bounds.data(), bounds.size()}); end_scan_->next();) {
        add_row(*end_scan_, found);
    }
    Columns places(found.rows.size());
    std::iota(places.begin(), places.end(), 0);
    std::sort(places.begin(), places.end(),
              [&](std::size_t a, std::size_t b) { return compare(found.rows[a], found.rows[b]) < 0; });
    StoredRows stored;
    for (const std::size_t i : places) {
        stored.rows.push_back(found.rows[i]);
        stored.tuples.push_back(found.tuples[i]);
    }
    return stored;
}

StoredRows Target::read_ties(const Vector<Cell>& ties) {
    Vector<Cell> sorted = ties;
    std::sort(sorted.begin(), sorted.end(), [&](Cell a, Cell b) { return order_type_.compare(0, a, b) < 0; });
    sorted.erase(
        std::unique(sorted.begin(), sorted.end(), [&](Cell a, Cell b) { return order_type_.compare(0, a, b) == 0; }),
        sorted.end());
    StoredRows stored;
    Vector<pg::Bound> bounds = bounds_;
    bounds.push_back({static_cast<int>(bounds_.size()), BTEqualStrategyNumber, 0});
    for (const Cell tie : sorted) {
        bounds.back().value = tie.value;
        for (tie_scan_.seek({bounds.data(), bounds.size()}); tie_scan_.next();) {
            add_row(tie_scan_, stored);
        }
    }
    return stored;
}

StoredRows Target::read(const Timeline& timeline, const RowsNeeded& needed) {
    StoredRows stored;
    Assert(timeline.key.size() == layout_.key.size());
    if (!timeline.may_be_stored) {
        return stored;
    }
    for (std::size_t i = 0; i < bounds_.size(); ++i) {
        bounds_[i].value = timeline.key[i].value;
        bounds_[i].is_null = timeline.key[i].isnull;
    }
    if (needed.ties) {
        return read_ties(*needed.ties);
    }
    if (end_scan_ && needed.from != DT_NOBEGIN) {
        return read_lasting(needed.from);
    }
    const TimestampTz from = layout_.end ? DT_NOBEGIN : needed.from;
    scan_.seek({bounds_.data(), bounds_.size()});
    std::optional<TimestampTz> last_before;
    while (!stored.may_have_older && scan_.next(BackwardScanDirection)) {
        add_row(scan_, stored);
        if (!layout_.time || time_of(stored.rows.back()[*layout_.time]) >= from) {
            continue;
        }
        if (last_before && *last_before != time_of(stored.rows.back()[*layout_.time])) {
            stored.rows.pop_back();
            stored.tuples.pop_back();
            break;
        }
        last_before = time_of(stored.rows.back()[*layout_.time]);
        stored.may_have_older = layout_.ties.empty();
    }
    std::reverse(stored.rows.begin(), stored.rows.end());
    std::reverse(stored.tuples.begin(), stored.tuples.end());
    return stored;
}

void Target::update_older(FunctionRef<void(Cells)> change, Output& output) {
    const pg::Scratch per_row;
    while (scan_.next(BackwardScanDirection)) {
        CHECK_FOR_INTERRUPTS();
        per_row.reset();
        const pg::InContext scope(per_row);
        StoredRows stored;
        add_row(scan_, stored);
        const Cells wanted = layout_.copy(stored.rows.front());
        change(wanted);
        if (!same_row(stored.rows.front(), wanted)) {
            output.update(stored.tuples.front(), stored.rows.front(), wanted);
        }
    }
}

int Target::compare(Cells a, Cells b) const {
    for (std::size_t i = 0; i < order_.size(); ++i) {
        if (const int order = order_type_.compare(i, a[order_[i]], b[order_[i]]); order != 0) {
            return order;
        }
    }
    return 0;
}

// `match` is the stored row that it replaces, and `sibling` any other of the key; both may be empty.
void Target::number(Cells row, Cells match, Cells sibling, Output& output) const {
    if (!row_number_) {
        return;
    }
    row[*row_number_] = match.empty() ? int64_cell(output.next_number()) : match[*row_number_];
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (layout_.columns[i].filling == Filling::key_number && row[i].isnull) {
            row[i] = sibling.empty() || sibling[i].isnull ? row[*row_number_] : sibling[i];
        }
    }
}

bool Target::same_row(Cells a, Cells b) const {
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (positions_[i] >= 0 && !layout_.columns[i].field.same(a[i], b[i])) {
            return false;
        }
    }
    return true;
}

// A wanted row that has its number already replaces the stored row of that number, whatever their times.
void Target::reconcile(const StoredRows& stored, Rows wanted, Output& output) const {
    const auto is_less = [&](Cells a, Cells b) { return compare(a, b) < 0; };
    // Pairing is a merge, so the index must have given the stored rows in the order that compare() has.
    Assert(stored.rows.size() == stored.tuples.size());
    Assert(std::is_sorted(stored.rows.begin(), stored.rows.end(), is_less));
    Assert(are_of_one_key(layout_, stored.rows, wanted));
    if (!std::is_sorted(wanted.begin(), wanted.end(), is_less)) {
        std::sort(wanted.begin(), wanted.end(), is_less);
    }
    std::size_t next = 0;
    const auto order_of_next = [&](Cells row) {
        const Cells other = stored.rows[next];
        const bool has_its_number =
            row_number_ && !row[*row_number_].isnull && row[*row_number_].value == other[*row_number_].value;
        return has_its_number ? 0 : compare(other, row);
    };
    Cells sibling = stored.rows.empty() ? Cells() : stored.rows.front();
    for (const Cells row : wanted) {
        CHECK_FOR_INTERRUPTS();
        for (; next < stored.rows.size() && order_of_next(row) < 0; ++next) {
            output.remove(stored.tuples[next], stored.rows[next]);
        }
        if (next < stored.rows.size() && order_of_next(row) == 0) {
            number(row, stored.rows[next], sibling, output);
            if (!same_row(stored.rows[next], row)) {
                output.update(stored.tuples[next], stored.rows[next], row);
            }
            ++next;
        } else {
            number(row, {}, sibling, output);
            output.insert(row);
        }
        sibling = row;
    }
    for (; next < stored.rows.size(); ++next) {
        output.remove(stored.tuples[next], stored.rows[next]);
    }
}

} // namespace cdc::model
