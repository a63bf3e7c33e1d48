// Reading a run of a table's pages.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// `row` is a slot of the table, which has each row from page `first` to page `last` while `visit` runs.
template <class Visit>
void scan_pages(Relation table, BlockNumber first, BlockNumber last, Snapshot snapshot, TupleTableSlot* row,
                const Visit& visit) {
    ItemPointerData from;
    ItemPointerData through;
    ItemPointerSet(&from, first, FirstOffsetNumber);
    ItemPointerSet(&through, last, MaxOffsetNumber);
    TableScanDesc scan = table_beginscan_tidrange(table, snapshot, &from, &through);
    while (table_scan_getnextslot_tidrange(scan, ForwardScanDirection, row)) {
        CHECK_FOR_INTERRUPTS();
        visit();
    }
    table_endscan(scan);
}

} // namespace cdc::store
