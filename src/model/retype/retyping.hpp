// What a schema change does at once to the models that read the changed types. The next apply recomputes them; rows
// that are older than the retained history get no second chance, so those are converted now.
#pragma once

#include "catalog/relations.hpp"
#include "model/base/definition.hpp"
#include "store/ddl/retype.hpp"

namespace cdc::model {

// After the store of `source` has been converted.
void follow_retyping(ObjectId source, const Vector<store::Retyping>& retypings);

// Whether an object is a model that reads any of these stored columns of a captured table.
bool reads_any(ObjectId model, ObjectId source, const Set<int>& indexes);

// After ALTER TYPE ... RENAME VALUE, for a model that reads or holds that enum.
void follow_renamed_label(ObjectId id, Oid type, const String& old_label, const String& new_label);

// Whether pg_cdc keeps a column of a model's table; its owner may have added others.
bool keeps_column(const catalog::Object& model, const catalog::RelationUse& table, const String& column);

// Before a composite type loses an attribute: makes text of those attributes whose values the history no longer has.
void keep_whole_values(ObjectId id, const Map<Oid, Strings>& columns);

// Gives columns of a model's tables built-in types, so that theirs can be dropped.
void release_types(ObjectId model, const Map<Oid, Strings>& columns);

} // namespace cdc::model
