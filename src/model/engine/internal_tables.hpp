// The tables of a model, transform or cube that only pg_cdc reads. They stay out of their owner's schema, so they
// follow the model's own table when that is dropped or given away.
#pragma once

#include "catalog/relations.hpp"

namespace cdc::model {

// Whether the table in a role is internal. The other tables are there for users to read, beside the model's own.
bool is_internal_role(StringView role);

// A free name for a new one, such as ods_internal.dw_fact_sale__journal. An orphan that has the name is dropped: one
// that a restore of the schema alone has made, or that has outlasted the extension.
QualifiedName claim_internal_name(ObjectId model, const String& suffix);

// Passes over the tables that are gone already.
void drop_internal_tables(ObjectId model, bool cascade);

// Version 0.1.0 kept the internal tables beside the model's own table. The caller holds the model's lock.
void move_internal_tables(ObjectId model);

// Gives an object's generated relations and functions to the owner of the model's table.
void pass_on_owner(ObjectId object, Oid owner);

} // namespace cdc::model
