// Moving what users have built on a generated view to the view that replaces it.
#pragma once

#include "catalog/access.hpp"

namespace cdc::generated {

// A view, a materialized view, a rule, a policy or a function with a SQL body.
struct Dependent {
    Oid id;
    bool is_view; // its definition is a query rather than a statement
    Oid owner;
    String description;
    Sql definition;  // names the generated view, so it binds to whichever has that name
    Strings columns; // those of the generated view that it uses
};

Vector<Dependent> dependents_of(Oid view);

// An error naming the dependent, if the new view lacks a column that it uses or gives it another type.
void require_columns_kept(const Vector<Dependent>& dependents, Oid old_view, Oid new_view);

// The same error, if anything but a generated function uses a column of a generated type. `action` is drop or retype.
void require_column_unused(Oid composite_type, const String& column, const char* action);

// Parses each definition again, as its owner. The objects keep their identity, grants and rows.
void rebind(const Vector<Dependent>& dependents);

// Runs `retype`, which alters the tables of an object, while its views are out of the way. The views keep their
// queries unless `new_query` has another for their role, and take the types that those then give.
void retype_under_views(ObjectId object, FunctionRef<void()> retype,
                        FunctionRef<std::optional<Sql>(const String& role)> new_query);

void copy_grants(Oid old_view, Oid new_view);

} // namespace cdc::generated
