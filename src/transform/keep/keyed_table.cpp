#include "transform/keep/keyed_table.hpp"

namespace cdc::transform {

Vector<int> positions_in(Relation table, const Vector<pg::Column>& columns) {
    Vector<int> positions;
    for (const pg::Column& column : columns) {
        positions.push_back(pg::require_column(table, column.name, column.type.base().type));
    }
    return positions;
}

Vector<pg::Bound> bounds_for(Cells key) {
    Vector<pg::Bound> bounds;
    for (const Cell& part : key) {
        bounds.push_back({static_cast<int>(bounds.size()), BTEqualStrategyNumber, part.value, part.isnull});
    }
    return bounds;
}

Sql unique_terms(const Strings& names) {
    return names.empty() ? Sql("((true))") : "(" + column_list(names) + ") NULLS NOT DISTINCT";
}

KeyedTable::KeyedTable(Oid table, const Vector<pg::Column>& key) : table_(table, AccessShareLock) {
    if (key.empty()) {
        only_row_ = table_slot_create(table_, nullptr);
        TableScanDesc rows = table_beginscan(table_, GetActiveSnapshot(), 0, nullptr);
        if (table_scan_getnextslot(rows, ForwardScanDirection, only_row_)) {
            ExecMaterializeSlot(only_row_);
        }
        table_endscan(rows);
        return;
    }
    const Vector<int> positions = positions_in(table_, key);
    if (const Oid index = pg::find_index(table_, {positions.data(), positions.size()}); index != InvalidOid) {
        by_key_.emplace(table, index, GetActiveSnapshot());
    }
}

KeyedTable::~KeyedTable() {
    if (only_row_ != nullptr) {
        ExecDropSingleTupleTableSlot(only_row_);
    }
}

TupleTableSlot* KeyedTable::find(Cells key) {
    if (!by_key_) {
        return TupIsNull(only_row_) ? nullptr : only_row_;
    }
    const Vector<pg::Bound> bounds = bounds_for(key);
    by_key_->seek({bounds.data(), bounds.size()});
    return by_key_->next() ? by_key_->slot() : nullptr;
}

} // namespace cdc::transform
