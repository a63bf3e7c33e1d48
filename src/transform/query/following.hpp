// Following DDL on what transforms read. These run in the DDL's transaction, and only amend definitions: the next apply
// does the work. Renaming a table or a column needs nothing, since a query's text has neither name.
#pragma once

#include "catalog/object.hpp"

namespace cdc::transform {

// Each returns whether a transform has work to do.

// A view has been created or redefined, or else only given its present name.
bool follow_view(Oid view, bool is_redefined);

// A function has been redefined.
bool follow_function(Oid function);

// The stored values of some columns of an instance have been converted. `indexes` count from 0.
bool follow_converted_values(ObjectId instance, const Set<int>& indexes);

// `holders` are the instances and models that have values of the type.
bool follow_renamed_label(Oid type, const String& old_label, const String& new_label, const Set<ObjectId>& holders);

// A schema has been renamed, or a type or a function has been renamed or moved. An empty part of `old_name` stands for
// any, and an empty name in `new_name` for the same one.
bool follow_new_name(const QualifiedName& old_name, const QualifiedName& new_name);

} // namespace cdc::transform
