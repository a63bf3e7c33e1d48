// From the parts of a business key to the key of a hub's or link's row.
//
// A hash is taken of text, and some types spell one value in several ways: 'Ann' and 'ann' as citext, or 1.0 and 1.00.
// No normal spelling exists for all such types, so the hub or link keeps the first that it meets, and whoever needs the
// hash looks that spelling up. A row's hash is always that of its stored business key.
#pragma once

#include "model/input/keying.hpp"
#include "model/vault/vault_table.hpp"

namespace cdc::model {

// A part of a business key, or an attribute, as the text that goes into a hash.
Sql as_hashed_text(const Sql& value);

// How a hub or link, and its satellites, compare business keys.
Sameness sameness_in(const VaultTable& table);

// An input that is gone may have widened a column, and its keys still need that.
WantedTypes types_of_kept_keys(const catalog::Object& model, const Definition& definition);

// Parts are in their normal form, one for each of `columns`.
class VaultKey {
public:
    // `own` are the columns that the table's inputs make, if the caller has them.
    explicit VaultKey(VaultTable keyed, const Vector<KeyColumn>* own = nullptr);

    struct Hub {
        const VaultKey* key;
        Columns columns; // of the link, which hold the hub's business key
    };

    VaultTable table;
    Vector<KeyColumn> columns; // a link's are its hubs', and then its dependent keys
    Vector<Hub> hubs;
    Columns stored; // those that the table has itself

    // Whether the table itself settles the spelling of a column.
    bool keeps_spellings() const;

    // The key of the row that has these parts. NULL if there can be none.
    Sql key_of(const Vector<Sql>& parts) const;

    // Likewise the key of one of a link's hubs.
    Sql hub_key_of(std::size_t hub, const Vector<Sql>& parts) const;

    // A column as the row with these parts spells it; `otherwise` if there is no such row.
    Sql spelled(std::size_t column, const Vector<Sql>& parts, const Sql& otherwise) const;

    // Makes the index by which rows are found from their parts, where they have to be.
    void index() const;

private:
    Sql term(std::size_t column, const Sql& alias) const;
    Sql look_up(const String& name, const Vector<Sql>& parts) const;
    Vector<Sql> spelled_texts(const Vector<Sql>& parts) const;

    Oid relation_; // invalid while the table is being declared
};

// Visits each hub of a link with the place of its key among the link's columns.
void for_each_hub(const VaultTable& link,
                  FunctionRef<void(const Reference&, const VaultTable& hub, std::size_t first)> visit);

} // namespace cdc::model
