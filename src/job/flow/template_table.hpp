// A target that its flow made, and that follows the columns of the flow's query.
#pragma once

#include "job/flow/flow.hpp"

namespace cdc::job {

inline constexpr const char* template_role = "template";

// Set on a flow that makes its target wherever the search_path lacks it.
inline constexpr const char* template_option = "template";

// Whether the table's rows may be removed so that a column can take a new type. Only a flow that replaces all rows
// removes them.
enum class Loss { none, of_replaced_rows };

// The flow's target table, or InvalidOid if that table doesn't exist.
Oid find_target(const Flow& flow, LOCKMODE lock = AccessShareLock);

// Returns the flow's table. A template is made or reshaped first.
Oid prepare_target(const Flow& flow, const Vector<pg::Column>& columns, Loss loss);

// Makes a template table an ordinary one.
void import_table(Oid table);

} // namespace cdc::job
