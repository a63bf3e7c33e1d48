// The steps of a change of key, in their order; key_change.cpp takes them. They run as the instance's owner, who holds
// the store exclusively with its views stubs, and no value is shared.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// An instance under its old key and under the new one.
struct Rekeying {
    Rekeying(const catalog::Instance& instance, const Strings& key);

    // The indexes of the columns that join the key, and of those that leave it.
    Vector<int> gained() const;
    Vector<int> lost() const;

    Vector<pg::Column> both_keys() const;  // the old key, and then what it gains
    Vector<pg::Column> common_key() const; // what is in both
    Vector<Oid> version_tables() const;    // the current table, and the prior one if there is one

    catalog::Instance from;
    catalog::Instance to;
};

inline constexpr pg::QueryOptions on_whole_store{.see = pg::See::latest};

[[noreturn]] void refuse_key(const catalog::Instance& instance, const Strings& key, int sqlstate, const String& reason,
                             const String& detail = {});

// Gives each NULL in a column that joins the key a stand-in: see store/schema/stand_ins.hpp.
void fill_null_keys(catalog::Instance& instance, const Strings& key);

// Refuses a new key that two rows had at the same time, in applied versions or in unapplied ones.
void require_no_overlap(const Rekeying& change);

// An update of the new key becomes a delete and an insert. The change table has the old values' columns of both keys.
void rekey_changes(const Rekeying& change);

// Makes the periods of each new key tile. The tables have no unique index meanwhile.
void rekey_versions(const Rekeying& change);

} // namespace cdc::store
