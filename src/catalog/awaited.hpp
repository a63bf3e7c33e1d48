// What an instance still has to follow after its capture has moved to another table: see store/ddl/takeover.hpp.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// As cdc.awaited.step has it.
enum class Awaited : char {
    columns = 'c',  // the store has other columns than the table
    key = 'k',      // or another key
    policies = 'p', // the table lacks the row security that its predecessor had
};

// These two run no statement, and lock nothing of the instance.
bool awaits(ObjectId instance, Awaited step);

// Until the store has the table's columns and key, writes are left to a comparison.
inline bool awaits_reshaping(ObjectId instance) {
    return awaits(instance, Awaited::columns) || awaits(instance, Awaited::key);
}

void begin_awaiting(ObjectId instance, Awaited step);
void end_awaiting(ObjectId instance, Awaited step);

} // namespace cdc::catalog
