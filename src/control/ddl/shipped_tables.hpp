// Telling sinks of the commands that change what they ship without writing a row.
#pragma once

#include "control/ddl/type_uses.hpp"

namespace cdc::control {

// After a user's ALTER TABLE of a model's table.
void follow_shipped_table(ObjectId model, Oid table, Node* statement);

// After a command that has made the values of a type print differently. A target has them as text.
void ship_again(const TypeUses& uses, const AlterEnumStmt* renaming = nullptr);

} // namespace cdc::control
