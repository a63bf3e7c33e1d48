// Large values that several versions and changes of a key have in common, stored once.
//
// A column is shared from the first time that apply would copy an unchanged large value of it. The column then has a
// table of runs. A run says that the key had one value just before each instant of a range. A closed version or an
// applied change that relies on a run has a NULL in place of the value, and finds the run by the version's end or by
// the change's commit time. A key's last run may be open: its value is that of the current table, and moves into the
// run before the current table loses it.
#pragma once

#include "capture/change_table.hpp"
#include "pg/writer.hpp"

namespace cdc::store {

struct SharedColumn {
    int index; // of the stored column
    Oid table;
};

// The answer holds for the rest of the transaction as far as versions go, since this locks the prior table.
Vector<SharedColumn> shared_columns(const catalog::Instance& instance);

bool is_role_of_runs(StringView role);

// Creates a column's table of runs. The history views must be defined anew in the same transaction.
SharedColumn create_runs(const catalog::Instance& instance, int index, const QualifiedName& name);
void drop_runs(const catalog::Instance& instance, const SharedColumn& column);

// The value that row `p` of the prior table has in a run; NULL if no run covers it.
Sql value_in_run(const catalog::Instance& instance, const SharedColumn& column);

// Moves the values of all open runs into those runs.
void close_runs(const catalog::Instance& instance);

// Called before some keys leave the store while their changes stay, those from `first_change` on. `keys` is a query.
void release_runs(const catalog::Instance& instance, const Sql& keys, Lsn first_change);

// Removes some closed runs: those that end at or before `changes_gone`, and, if versions rely on them, `versions_gone`.
// Returns whether there may be more.
bool remove_runs(const catalog::Instance& instance, TimestampTz changes_gone, TimestampTz versions_gone);

struct Run {
    TimestampTz first;
    TimestampTz last;
    bool has_versions = false; // and not only changes
    bool is_open = true;
    NullableDatum value = {0, true};
};

// Finds the runs of a column. Making one checks the table's shape.
class Runs {
public:
    Runs(const catalog::Instance& instance, const SharedColumn& column, Snapshot snapshot);

    // The last run of an image's key that begins at or before an instant. It lasts until the next call, as does slot().
    std::optional<Run> find(const capture::Image& key, TimestampTz time);
    TupleTableSlot* slot() const { return rows_.slot(); }

    const pg::NewRow& write(const pg::NewRow& row, const capture::Image& key, const Run& run) const;

private:
    struct Positions {
        Positions(const catalog::Instance& instance, const SharedColumn& column);
        Vector<int> indexed; // the key's, and the first instant's
        int last;
        int has_versions;
        int is_open;
        int value;
        Oid index;
    };

    Positions positions_;
    Vector<int> key_;
    Vector<pg::Bound> bounds_;
    pg::IndexScan rows_;
};

} // namespace cdc::store
