// Giving a vault's stored rows their hashes again, once their values print or compare differently: after a change of
// type, a renamed enum label or an update of pg_cdc. It goes by the stored values, and so covers the rows that are
// older than the retained history.
#pragma once

#include "model/vault/vault_key.hpp"

namespace cdc::model {

// Gives each row of a hub or link the hash of its business key and merges the rows whose keys are equal, also in the
// links and satellites that refer to it. Returns whether any key changed.
bool rehash_keys(const VaultKey& key);

// The attributes that make a satellite's hashdiff, in the order of the hash.
Strings hashed_attributes(const Definition& satellite, HashProfile profile);

void rehash_attributes(const VaultTable& satellite);

} // namespace cdc::model
