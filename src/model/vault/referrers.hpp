// The links and satellites that hold the keys of a hub or link.
#pragma once

#include "model/vault/vault_table.hpp"

namespace cdc::model {

// A column of a link or satellite that holds the keys of a hub or link.
struct Referrer {
    VaultTable table;
    String column;
    bool is_driving;
};

Vector<Referrer> referrers_of(const VaultTable& table);

// Whether a row of one of those links and satellites has a key of the hub or link.
bool is_referred_to(const VaultTable& table, Datum key, pg::See see);

} // namespace cdc::model
