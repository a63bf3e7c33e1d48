#include "model/engine/target.hpp"

#include "pg/error.hpp"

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
      scan_(table, require_row_index(table_, layout), snapshot), order_(order_within_key(layout)),
      order_type_(layout.fields(order_)), values_(table_->rd_att->natts), nulls_(table_->rd_att->natts) {
    for (std::size_t i = 0; i < layout.key.size(); ++i) {
        bounds_.push_back({static_cast<int>(i), BTEqualStrategyNumber, 0});
    }
    if (layout.primary_key && layout.columns[*layout.primary_key].filling == Filling::row_number) {
        row_number_ = layout.primary_key;
    }
}

StoredRows Target::read(const Timeline& timeline) {
    StoredRows stored;
    Assert(timeline.key.size() == layout_.key.size());
    if (!timeline.may_be_stored) {
        return stored;
    }
    for (std::size_t i = 0; i < bounds_.size(); ++i) {
        bounds_[i].value = timeline.key[i].value;
    }
    scan_.seek({bounds_.data(), bounds_.size()});
    std::optional<TimestampTz> last_before;
    while (!(last_before && layout_.ties.empty()) && scan_.next(BackwardScanDirection)) {
        HeapTuple tuple = ExecCopySlotHeapTuple(scan_.slot());
        tuple->t_self = scan_.slot()->tts_tid;
        heap_deform_tuple(tuple, table_->rd_att, values_.data(), nulls_.data());
        const Cells row = layout_.new_row();
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (positions_[i] >= 0) {
                row[i] = {values_[positions_[i]], nulls_[positions_[i]]};
            }
        }
        if (layout_.time && !layout_.reads_all_rows && time_of(row[*layout_.time]) < timeline.since) {
            if (last_before && *last_before != time_of(row[*layout_.time])) {
                break;
            }
            last_before = time_of(row[*layout_.time]);
        }
        stored.rows.push_back(row);
        stored.tuples.push_back(tuple);
    }
    std::reverse(stored.rows.begin(), stored.rows.end());
    std::reverse(stored.tuples.begin(), stored.tuples.end());
    return stored;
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
