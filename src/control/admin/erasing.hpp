// The steps by which the models on a table follow an erasure, whether of a key, of its values or of a column.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"
#include "store/erase/named.hpp"
#include "transform/keep/erase.hpp"

namespace cdc::control {

// In every list of these, each model comes after those that it reads.
using Models = Vector<catalog::Object>;

// Locks a table, the hubs that it once fed, and the models that read it, directly or not. Returns the latter.
Models lock_with_models(ObjectId table);

// Those of the models that pass a test, and those that are built on them.
Models with_readers(const Models& models, FunctionRef<bool(const catalog::Object&)> is_concerned);

// Applies the models, and returns those that have rows to erase. A paused one stays where it is in its sources'
// history, but takes in what other models have changed.
Models apply_models(const Models& models);

// What follows "cannot" in an error that names a model.
inline constexpr const char* forgetting = "forget the key";

// Runs `work` as the model's owner, on the model as it is now.
int64 erase_in(const catalog::Object& model, const char* task, FunctionRef<int64(const catalog::Object&)> work);

// Has a model take in what other models have changed. Returns whether it has no bad data.
bool catch_up(const catalog::Object& model, const char* task);

// Removes from the hubs that no longer read a table the keys that only some of its versions held, in the columns with
// these ordinals, or else in any.
int64 erase_from_former_hubs(const catalog::Instance& table, const char* task, const Sql& is_erased,
                             const Vector<int32>& ordinals = {});

// What transforms need to know of a key that is about to be erased.
transform::Erasure describe_erasure(const catalog::Instance& table, const store::NamedKey& key);

// Once the store and the models of the timeline engine that read it have lost the values: has the others follow, and
// empties the journals.
int64 follow_erasure(const Models& models, ObjectId table, const transform::Erasure& erasure);

// Erases from the transforms that are not among these models, but have read the table under an earlier definition.
int64 erase_from_former_transforms(const Models& models, const char* task, const transform::Erasure& erasure);

// Removes the inferred members that no fact needs from the dimensions that these models are or read.
int64 erase_inferred_members(const Models& models);

// Removes the table's lines of the error log that may speak of a key.
void erase_errors(ObjectId table, const Strings& key);

// The table's consumers that have yet to read the transaction of an LSN.
Vector<catalog::Object> consumers_behind(ObjectId table, Lsn lsn);

// Whether a model looks up the store of a transform, and may have rows that can't be computed again. Runs as its owner.
bool has_old_lookups(catalog::Object model, ObjectId store);
[[noreturn]] void fail_for_old_lookups(ObjectId store);

} // namespace cdc::control
