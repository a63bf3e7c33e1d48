// The record of the past that a store has taken from elsewhere: from an import, or from another database's history.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

struct ImportedPast {
    TimestampTz began;          // the start of the earliest version, even if that has expired since
    TimestampTz first_load;     // at which imports are cut; for a remote table, the other database's
    Vector<int64> fingerprints; // of the imports, to tell a repeated one
};

std::optional<ImportedPast> imported_past(ObjectId instance);
void note_import(ObjectId instance, TimestampTz began, TimestampTz first_load, int64 fingerprint);

// The first instant that a store has ever had. Its history has expired if its cursor's history_from is later.
TimestampTz history_began(ObjectId instance);

} // namespace cdc::store
