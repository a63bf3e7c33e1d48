// Declaring, redefining and rebuilding a model, as the current user.
#pragma once

#include "model/kind/request.hpp"

namespace cdc::model {

// Makes a model for the next apply to fill, redefines one, or checks that it exists just so.
catalog::Object declare(const Request& request);

// Changes what a model's definition has gained since its declaration. `change` returns whether the model's rows may
// differ for it; they are then recomputed at the next apply.
void amend(const catalog::Object& model, FunctionRef<bool(Definition&)> change);

// Recomputes a model as far as it is applied. Returns the number of rows that had to be written.
int64 rebuild(const catalog::Object& model);

// The table that a model of this name has. A name without a schema goes where CREATE TABLE would put it.
QualifiedName table_name(const String& written);

// The name of the model that has this table.
String object_name(const QualifiedName& table);

// Locks the objects that `wanted` lists, all or none, and asks again in case the list has changed during the wait.
void lock_listed(FunctionRef<Set<ObjectId>()> wanted);

// Locks a model and what it reads. Returns it as it is then.
catalog::Object locked(const catalog::Object& model);

// The model of this name, locked, if there is one. An error if it is of another kind, or not the current user's.
std::optional<catalog::Object> existing_model(const String& name, StringView kind);

} // namespace cdc::model
