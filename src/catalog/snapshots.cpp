#include "catalog/snapshots.hpp"

#include "catalog/writer.hpp"

namespace cdc::catalog {

Vector<TableSnapshot> snapshots_of(ObjectId consumer, Snapshot snapshot) {
    Vector<TableSnapshot> found;
    if (!has_column("snapshots", "round")) {
        return found; // cdc.status asks before the extension is updated
    }
    pg::IndexScan rows(relation("snapshots"), relation("snapshots_pkey"), snapshot);
    rows.seek({{0, BTEqualStrategyNumber, Int32GetDatum(consumer)}});
    while (rows.next()) {
        found.push_back({rows.row().get<int32>(1), rows.row().get<int32>(2), rows.row().get<int64>(3)});
    }
    std::sort(found.begin(), found.end(), [](const TableSnapshot& a, const TableSnapshot& b) {
        return std::pair(a.round, a.source) < std::pair(b.round, b.source);
    });
    return found;
}

void add_snapshot(ObjectId consumer, const TableSnapshot& snapshot) {
    insert("snapshots", {consumer, snapshot.source, snapshot.round, snapshot.commit_key});
    CommandCounterIncrement();
}

void remove_snapshot(ObjectId consumer, ObjectId source) {
    execute("DELETE FROM cdc.snapshots WHERE object_id = $1 AND source_id = $2", {consumer, source});
}

std::optional<Lsn> abandoned_snapshot(ObjectId source) {
    const Sql abandoned = R"(
        SELECT lsn FROM cdc.commits c
        WHERE object_id = $1 AND lsn < 0 AND NOT EXISTS (SELECT FROM cdc.snapshots WHERE commit_key = c.lsn) LIMIT 1)";
    const Vector<pg::Row> rows = query(abandoned, {source});
    return rows.empty() ? std::nullopt : std::optional(rows.front().get<int64>(0));
}

} // namespace cdc::catalog
