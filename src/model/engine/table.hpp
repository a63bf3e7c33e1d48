// A model's tables and views: making them, and keeping their columns in step with the definition and the sources.
#pragma once

#include "model/engine/plan.hpp"

namespace cdc::model {

// The name that the view or the public side table in a role gets.
QualifiedName default_name(const Plan& plan, const char* role);

// Makes the model's own table for the current user.
void create_table(const Plan& plan, const QualifiedName& name);

// Gives the model the tables, columns, indexes and views that it should have, and removes those that it had only under
// the `earlier` definition.
void reshape_tables(Plan& plan, const Definition& earlier);

// Gives the views that exist the definitions of this version.
void refresh_views(const Plan& plan);

// The indexes that a first pass is quicker without.
void index_filled_tables(const Plan& plan, const Stage& stage);

// Skips a table that is locked, as by autovacuum, which then analyzes it. The current user must own the table.
void analyze_unless_busy(Oid table);

void create_journal(const Plan& plan);

// Whether a column that the model reads has been given another type, or one of its own needs one.
bool types_have_changed(const Plan& plan);

} // namespace cdc::model
