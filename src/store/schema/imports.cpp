#include "store/schema/imports.hpp"

namespace cdc::store {

// A model with many inputs asks for each of them, so this does without a query. The table is missing before ALTER
// EXTENSION UPDATE.
std::optional<ImportedPast> imported_past(ObjectId instance) {
    std::optional<ImportedPast> past;
    if (catalog::has_column("imports", "object_id")) {
        LockRelationOid(catalog::relation("imports"), AccessShareLock); // before the snapshot: see hold_positions
        catalog::scan("imports", "imports_pkey", Int32GetDatum(instance), pg::LatestSnapshot(),
                      [&](const pg::Row& row) {
                          if (!past) {
                              past = ImportedPast{DT_NOEND, row.get<int64>(3), {}};
                          }
                          past->began = std::min(past->began, row.get<int64>(2));
                          past->fingerprints.push_back(row.get<int64>(1));
                      });
    }
    return past;
}

void note_import(ObjectId instance, TimestampTz began, TimestampTz first_load, int64 fingerprint) {
    catalog::execute("INSERT INTO cdc.imports VALUES ($1, $2, $3, $4)",
                     {instance, fingerprint, pg::Timestamp{began}, pg::Timestamp{first_load}});
}

TimestampTz history_began(ObjectId instance) {
    const std::optional<ImportedPast> past = imported_past(instance);
    return past ? past->began : catalog::instance_state(instance).start_lsn;
}

} // namespace cdc::store
