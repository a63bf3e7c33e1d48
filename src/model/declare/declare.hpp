// Declaring, redefining and rebuilding a model, as the current user.
#pragma once

#include "catalog/lifecycle.hpp"
#include "model/kind/request.hpp"

namespace cdc::model {

// Makes a model for the next apply to fill, redefines one, or checks that it exists just so.
catalog::Object declare(const Request& request);

// Whether a request to replace a model asks for the definition that it has.
bool is_declared_by(const catalog::Object& model, const Request& request);

// Whether a model that is replaced by its own definition can be left alone: it isn't in error, and reads just `reads`.
bool is_sound(const catalog::Object& model, const Vector<ObjectId>& reads);

// Declares each in turn, at a cost that doesn't grow with the number of those that reference one hub. No model may
// reference another of its own kind.
void declare_together(const Vector<Request>& requests);

// Changes what a model's definition has gained since its declaration. `change` returns whether the model's rows may
// differ for it; they are then recomputed at the next apply.
void amend(const catalog::Object& model, FunctionRef<bool(Definition&)> change);

// Recomputes a model as far as it is applied, and returns the number of rows that had to be written. The caller holds
// the locks of the model and of what it reads, and runs this as the model's owner.
int64 rebuild(const catalog::Object& model);

// Refuses to let a model read objects that are built on it.
void require_no_cycle(const catalog::Object& model, const Vector<ObjectId>& reads);

// The table that a model of this name has. A name without a schema goes where CREATE TABLE would put it.
QualifiedName table_name(const String& written);

// The name of the model that has this table.
String object_name(const QualifiedName& table);

// Has the next apply compute a model whose rows are gone, and the models that hold its keys. The caller holds its lock.
void start_over(const catalog::Object& model);

} // namespace cdc::model
