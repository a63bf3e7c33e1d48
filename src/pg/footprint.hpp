// What a subtransaction has done to the rows of all tables, whichever statement, cascade or trigger did it.
//
// The server's statistics count the row versions that the subtransaction ends in each table. The caller accounts for
// those of the rows that it meant to change. Only a table with versions left over is searched for them.
#pragma once

#include "pg/role.hpp"

namespace cdc::pg {

// One version of a row in a heap table.
struct RowVersion {
    Oid table = InvalidOid;
    ItemPointerData position{};

    std::pair<Oid, uint64> order() const;
    friend bool operator==(const RowVersion& a, const RowVersion& b) { return a.order() == b.order(); }
    friend bool operator<(const RowVersion& a, const RowVersion& b) { return a.order() < b.order(); }
};

// The row's latest version; nothing once the row is deleted or has left its partition. A snapshot that saw `version`
// must still be in use.
std::optional<RowVersion> latest_version(const RowVersion& version);

struct TableWrites {
    int64 ended = 0; // versions, by updates and deletes
    int64 added = 0; // inserts less deletes
    bool is_truncated = false;
};

struct ChangedRow {
    Oid table;
    String key; // `(id)=(1)`; empty if the table has no primary key, or the current user may not see it
    bool is_deleted;
};

class Footprint {
public:
    // Make it first thing in a subtransaction of its own.
    Footprint();

    // Of the ordinary tables that are neither temporary nor the server's own.
    Map<Oid, TableWrites> writes() const;

    // The versions of a row that the subtransaction has ended, from `version` on.
    void add_ended_versions(const RowVersion& version, Vector<RowVersion>& ended) const;

    // Searches a heap table for rows that were there before and are now deleted or different, other than those of the
    // sorted `expected`. Stops at `limit` rows, or once it has met `versions` ended versions.
    Vector<ChangedRow> other_changes(Oid table, const Vector<RowVersion>& expected, int64 versions,
                                     std::size_t limit) const;

private:
    bool is_own(TransactionId transaction) const;

    std::optional<LocalSettings> settings_;
    TransactionId first_ = GetCurrentTransactionId();
    int level_ = GetCurrentTransactionNestLevel();
};

} // namespace cdc::pg
