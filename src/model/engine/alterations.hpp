// Bringing the columns of a table that exists in line with a layout.
#pragma once

#include "model/engine/plan.hpp"

namespace cdc::model {

// For CREATE TABLE and ADD COLUMN.
Sql column_declaration(const Layout& layout, std::size_t column);

// Notes in a definition's state which columns a table has from a layout, for a later alter_columns().
void note_columns(const Layout& layout, ModelState& state);

// Whether a model's table has rows, its ghost and inferred members aside, that are older than the retained history.
bool has_expired_rows(const Plan& plan, const Layout& layout, const String& time_column);

// `before_change` is called before each statement.
void alter_columns(const Plan& plan, const Layout& layout, const Definition& earlier,
                   FunctionRef<void()> before_change);

// The key columns whose NOT NULL must go, since the key of the transform that the model reads may now have NULLs.
Strings keys_refusing_null(const Plan& plan, const Layout& layout);

} // namespace cdc::model
