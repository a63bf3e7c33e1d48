// A hub, link or satellite, as its views and the models on it see it.
#pragma once

#include "model/kind/rules.hpp"
#include "model/vault/hash.hpp"

namespace cdc::model {

// A hub or link has a second table, which says when each of its rows came and went. A satellite says so itself.
inline constexpr const char* validity_role = "validity";

// The load_date of a ghost: 1 January 1900.
inline constexpr TimestampTz ghost_load_date = -36524 * USECS_PER_DAY;

class VaultTable {
public:
    // An error if the model is of another kind.
    explicit VaultTable(catalog::Object model);

    catalog::Object object;
    Definition definition;

    bool is_hub() const { return object.kind == "hub"; }
    bool is_link() const { return object.kind == "link"; }
    bool is_satellite() const { return object.kind == "satellite"; }
    bool has_sequence() const { return definition.settings.has_sequence; }
    bool has_load_dates() const; // some input has them, so rows can come for any time
    HashProfile profile() const { return hash_profile(definition.settings.hash_profile); }

    Sql table() const { return pg::name_of(table_of(object)); }
    VaultTable referenced(std::size_t reference) const;
    String column(const char* default_name) const { return definition.housekeeping_name(default_name); }
    String role_column(std::size_t reference) const;
    String key() const;        // a satellite's is its parent's
    Strings extra_key() const; // a link's dependent keys, or a satellite's multi-active key

    // These are for a hub or link.
    pg::ColumnType key_type() const { return {has_sequence() ? Oid{INT8OID} : Oid{BYTEAOID}}; }
    Cell ghost_key() const { return has_sequence() ? int64_cell(0) : zero_hash(profile()); }
    Sql ghost_literal() const;

    // The hash of these texts.
    Sql hash_of(const Vector<Sql>& texts) const;

    // The rows `t`, each with the rows `p` at which a period of it starts, and that period's bounds.
    Sql periods() const;
    Sql period_start() const { return column_of("p", column("load_date")); }
    Sql period_end() const;
    Sql first_start() const;
    const char* alias() const { return is_satellite() ? "p" : "t"; } // of the table's own row in periods()

    // When a row last came, changed or went up to an instant. `value_of` gives the columns that tell which row it is.
    Sql last_start(FunctionRef<Sql(const String& column)> value_of, const Sql& instant) const;

    // Whether the row `t` of a hub or link is there at an instant.
    Sql is_present(const Sql& row, const Sql& instant) const;

    // A query for what a reader has yet to read: key(), a multi-active key, and hdr__since.
    std::optional<Sql> changes(ObjectId reader) const;

    Vector<View> views(const Strings& column_names) const;

    // The table that has the starts of the periods, and its columns that tell which row each is of.
    Sql period_table() const { return is_satellite() ? table() : Sql(pg::name_of(table_of(object, validity_role))); }
    Vector<pg::Column> row_columns() const;

private:
    Sql same_row(const Sql& a, const Sql& b) const;
};

// Adds load_date and record_source to a layout, and returns the place of load_date.
std::size_t add_load_columns(Layout& layout, const Definition& definition);

// Gives a layout that has the load columns its ghost row, whose keys are yet to be set.
void add_ghost(Layout& layout, std::size_t load_date);

} // namespace cdc::model
