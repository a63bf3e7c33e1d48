// Reading a table through a B-tree index without the planner, for paths where a query would cost too much.
#pragma once

#include "pg/relation.hpp"
#include "pg/value.hpp"

namespace cdc::pg {

// The valid, plain B-tree index of a table that starts with these columns; InvalidOid if there is none.
Oid find_index(Relation table, std::span<const int> positions);

// Whether a table has another file than a snapshot sees in the catalog.
bool is_rewritten_since(Oid table, Snapshot snapshot);

// A trigger as a snapshot sees it; nothing if there is none of that name. It takes no lock on the table.
struct TriggerFacts {
    char firing;
    int16 type;
    Oid function;
    bool has_condition; // a WHEN clause or a list of columns
};
std::optional<TriggerFacts> find_trigger(Oid table, const char* name, Snapshot snapshot);

// A condition on one column of the index, counted from 0.
struct Bound {
    int column;
    StrategyNumber strategy;
    Datum value;
    bool is_null = false; // with the equal strategy: the column IS NULL
};

class IndexScan {
public:
    IndexScan(Oid table, Oid index, Snapshot snapshot);
    ~IndexScan();
    IndexScan(const IndexScan&) = delete;
    IndexScan& operator=(const IndexScan&) = delete;

    // Starts again. Every call on one scan must give the same number of bounds, each of its column's own type.
    void seek(std::span<const Bound> bounds);
    void seek(std::initializer_list<Bound> bounds) { seek(std::span(bounds.begin(), bounds.size())); }

    // Moves to the next row; it stays valid until the scan moves again.
    bool next(ScanDirection direction = ForwardScanDirection);
    Row row() const { return Row(slot_); }
    TupleTableSlot* slot() const { return slot_; }
    bool is_seen_by(Snapshot other) const { return table_tuple_satisfies_snapshot(table_, slot_, other); }

private:
    OpenRelation table_;
    OpenRelation index_;
    Snapshot snapshot_;
    TupleTableSlot* slot_;
    Vector<ScanKeyData> keys_;
    MemoryContext context_ = CurrentMemoryContext;
    IndexScanDesc scan_ = nullptr;
};

} // namespace cdc::pg
