#include "store/schema/gaps.hpp"

#include "capture/clock.hpp"
#include "capture/transaction.hpp"

namespace cdc::store {
namespace {

// cdc.gaps is missing before ALTER EXTENSION UPDATE.
bool catalog_has_gaps() {
    return catalog::has_column("gaps", "object_id");
}

void move_end_to_commit(ObjectId instance, Lsn lsn, int64 drawn) {
    catalog::execute("UPDATE cdc.gaps SET ended = $2 WHERE object_id = $1 AND ended = $3", {instance, lsn, drawn});
}

} // namespace

Vector<Gap> gaps_of(ObjectId instance) {
    if (!catalog_has_gaps()) {
        return {};
    }
    LockRelationOid(catalog::relation("gaps"), AccessShareLock); // before the snapshot: see hold_positions
    return gaps_of(instance, pg::LatestSnapshot());
}

// A model with many inputs asks for each of them, so this does without a query.
Vector<Gap> gaps_of(ObjectId instance, Snapshot snapshot) {
    Vector<Gap> gaps;
    catalog::scan("gaps", "gaps_pkey", Int32GetDatum(instance), snapshot, [&](const pg::Row& row) {
        gaps.push_back({row.get<int32>(1), row.get<int64>(2), row.optional<int64>(3).value_or(last_lsn)});
    });
    std::sort(gaps.begin(), gaps.end(), [](const Gap& a, const Gap& b) { return a.began < b.began; });
    return gaps;
}

void begin_gap(const catalog::Instance& instance, int ordinal) {
    if (catalog_has_gaps()) {
        catalog::execute("INSERT INTO cdc.gaps VALUES ($1, $2, $3)", {instance.id, ordinal, capture::clock::draw()});
    }
}

bool add_past_gap(ObjectId instance, const Gap& gap) {
    return catalog::execute("INSERT INTO cdc.gaps SELECT $1, $2, $3, $4 "
                            "WHERE $2 = 0 OR NOT EXISTS (SELECT FROM cdc.gaps WHERE object_id = $1 AND ordinal = $2)",
                            {instance, gap.ordinal, gap.began, gap.ended}) > 0;
}

void end_gaps(ObjectId instance, bool at_commit) {
    if (!catalog_has_gaps()) {
        return;
    }
    const Lsn now = capture::clock::draw();
    const uint64 ended =
        catalog::execute("UPDATE cdc.gaps SET ended = $2 WHERE object_id = $1 AND ended IS NULL", {instance, now});
    if (ended > 0 && at_commit) {
        capture::at_commit(instance, move_end_to_commit, now);
    }
}

} // namespace cdc::store
