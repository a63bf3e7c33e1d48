// A load in pieces commits rows before it is whole, so until then a condition keeps the views of applied rows empty.
// That condition is right at any time, but it ties the views to the extension, so it is taken out afterwards.
#pragma once

#include "catalog/object.hpp"

namespace cdc::store {

// A view's query, with that condition if the instance awaits its first load.
Sql gated(const catalog::Object& table, const Sql& query);

// Call it in the transaction that ends such a load.
void note_end_of_load(ObjectId table);

// Takes the condition out of the views of the loaded tables, where nobody uses a view or has a snapshot from the load.
void lift_unneeded_gates();

// Does so for one table, or with 0 for all, waiting for the views as a schema change does.
void lift_gates(ObjectId table);

} // namespace cdc::store
