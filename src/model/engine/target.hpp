// Reading a key's rows from a model's table, and finding how they differ from the rows that it should have.
#pragma once

#include "model/base/layout.hpp"
#include "model/base/timeline.hpp"
#include "pg/scan.hpp"
#include "model/kind/rules.hpp"

namespace cdc::model {

// The position of each of a layout's columns in a table, or -1 for an absent one. An error if another is missing or has
// another type.
Vector<int> positions_in(Relation table, const Layout& layout);

// The index that starts with these columns; InvalidOid if there is none.
Oid find_index_on(Relation table, const Layout& layout, const Columns& columns);

// An error that tells the way out.
[[noreturn]] void fail_for_lost_index(Oid table);

struct StoredRows {
    Rows rows;
    Vector<HeapTuple> tuples; // one for each row
    bool may_have_older = false;
};

// Takes the differences between the stored and the wanted rows.
class Output {
public:
    virtual int64 next_number() = 0;
    virtual void insert(Cells wanted) = 0;
    virtual void update(HeapTuple tuple, Cells stored, Cells wanted) = 0;
    virtual void remove(HeapTuple tuple, Cells stored) = 0;

protected:
    ~Output() = default;
};

class Target {
public:
    Target(Oid table, const Layout& layout, Snapshot snapshot);

    StoredRows read(const Timeline& timeline, const RowsNeeded& needed);

    // Lets `change` alter each row that is older than those which were read last, and passes on what differs.
    void update_older(FunctionRef<void(Cells)> change, Output& output);

    // Pairs one key's rows, gives the wanted ones their numbers, and passes on what differs.
    void reconcile(const StoredRows& stored, Rows wanted, Output& output) const;

private:
    void add_row(const pg::IndexScan& scan, StoredRows& stored);
    StoredRows read_lasting(TimestampTz until);
    StoredRows read_ties(const Vector<Cell>& ties);
    int compare(Cells a, Cells b) const;
    void number(Cells row, Cells match, Cells sibling, Output& output) const;
    bool same_row(Cells a, Cells b) const;

    const Layout& layout_;
    pg::OpenRelation table_;
    Vector<int> positions_;
    pg::IndexScan scan_;
    pg::IndexScan tie_scan_; // has one bound more
    std::optional<pg::IndexScan> end_scan_;
    Columns order_;
    KeyType order_type_;
    std::optional<std::size_t> row_number_;
    Vector<pg::Bound> bounds_;
    Vector<Datum> values_;
    Vector<bool> nulls_;
};

} // namespace cdc::model
