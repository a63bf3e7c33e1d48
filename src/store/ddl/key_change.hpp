// Giving an instance another key. Its rows as of each past instant stay what they were.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Whether one key has all the columns of the other.
bool keys_are_related(const Strings& a, const Strings& b);

// The key by which an instance can capture a table, which is its source or is to become that; nothing if there is none.
// It is the instance's own while that holds, unless `follows_primary` and the table has another primary key.
std::optional<Strings> key_for(const catalog::Instance& instance, Oid table, bool follows_primary);

// Converts the whole store, and locks it as a change of columns does. Refuses a key by which two rows of the history
// can't be told apart.
void change_key(ObjectId id, const Strings& key);

// The same, but if that is refused while the old key still holds, the instance keeps that key with a warning.
void change_key_if_possible(ObjectId id, const Strings& key);

// Follows the constraints that a transaction leaves the source with. Refuses a source that has no key.
void settle_key(ObjectId id, bool follows_primary);

// `follow` lets the models hear of what is reshaped outside of a DDL command. `old_key` has the indexes of the
// columns that were the key.
using ReshapeListener = void (*)(ObjectId instance, const Vector<int>& old_key);
void listen_to_reshaping(ReshapeListener follow);
void announce_reshaping(ObjectId instance, const Vector<int>& old_key);

} // namespace cdc::store
