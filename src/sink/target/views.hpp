// The views t_current and t_history of the target. They keep their grants, and where they only gain or rename columns,
// what users have built on them stays too.
#pragma once

#include "sink/target/connection.hpp"
#include "sink/target/layout.hpp"

namespace cdc::sink {

// Runs `alter_tables`, and takes the views from one layout to the other around it.
void alter_with_views(Connection& connection, const TargetNames& names, const Layout& before, const Layout& after,
                      FunctionRef<void()> alter_tables);

// Renames those of a relation's columns that have other names afterwards, even if they swap them. `kind` is TABLE or
// VIEW. A column that is to be dropped is left with its passing_name().
void rename_columns(Connection& connection, const Sql& kind, const QualifiedName& relation, const Vector<Place>& places,
                    const Layout& before, const Layout& after);
String passing_name(Place place);

} // namespace cdc::sink
