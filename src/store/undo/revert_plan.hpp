// What an undo or a restore is to do to one table, worked out before anything is written.
#pragma once

#include "catalog/instance.hpp"
#include "pg/footprint.hpp"
#include "pg/row_store.hpp"

namespace cdc::store::revert {

// Columns as row stores hold them: without domains, whose checks would refuse the NULLs of an absent row.
Vector<pg::Column> stored_columns(const catalog::Instance& instance, const Strings& names);

// `alias.a::int, alias.b::text`, in those types.
Sql stored_values(const catalog::Instance& instance, const Strings& names, const Sql& alias);

// A row as one value, to compare by stored image.
Sql image_of(const catalog::Instance& instance, const Sql& alias);

// Lets a statement read row stores as tables of these names.
using NamedRows = std::pair<const char*, const pg::RowStore*>;
pg::QueryOptions reading(std::initializer_list<NamedRows> stores);

// Adds the rows of a query.
void fill(pg::RowStore& rows, const Sql& query, const pg::QueryOptions& options);

// The server computes generated columns, and lets only an insert set an identity that is GENERATED ALWAYS.
Strings writable_columns(const catalog::Instance& instance, bool by_update);

// Keys, each with these columns before the values that its row is to have: whether the row is there now and whether it
// is wanted, whether the filter matches the present and the wanted row, and hdr__expected, the row that is there.
// After the values comes hdr__erased, with the ordinals of those that cdc_forget has blanked.
Vector<pg::Column> state_columns(const catalog::Instance& instance);

// Rows that have changed their keys: hdr__origin_<n>, hdr__key_<n>, and hdr__via_<n>, a key that the row had between.
Vector<pg::Column> move_columns(const catalog::Instance& instance);

// `hdr__key_1, hdr__key_2`, for a stem such as `key`.
Strings key_copy(const catalog::Instance& instance, const char* stem);

// `LATERAL (SELECT alias.hdr__key_1 AS id)`: such a copy under the key's own names.
Sql as_key(const catalog::Instance& instance, const Sql& alias, const char* stem);

// The version that a row's `tableoid, ctid` name, from that column on.
std::optional<pg::RowVersion> version_in(const pg::Row& row, int column);

// One row for each row to change, with the columns of Plan::Column, hdr__key_<n> (the key that the row has now),
// hdr__via_<n>, the wanted values and hdr__erased. A row that is to be deleted has its key among the values.
class Plan {
public:
    enum Column { is_there, is_wanted, table, position, expected, first_key };

    Plan(const catalog::Instance& planned, Strings unknown_columns, const pg::RowStore& states,
         const pg::RowStore& moves);

    Sql name() const { return Identifier{name_}; } // of the rows, under options()
    pg::QueryOptions options() const { return rows.as_table(name_.c_str()); }
    Sql source() const { return pg::name_of(instance.source); }

    // That source row `s` is the row that plan row `w` expects. `p` is as_key(w, "key").
    Sql finds_expected() const;

    // The value that source row `s` must have in a column once plan row `w` is carried out.
    Sql outcome(const String& column) const;

    // Whether the store may lack a column's wanted value, and whether it does for plan row `w`.
    bool may_lack(const String& column) const { return contains(unknown, column) || contains(erased, column); }
    Sql lacks(const String& column) const;

    // The columns for which a plan row has no value. An insert leaves them to their defaults.
    Strings lacking_in(const pg::Row& row) const;

    const catalog::Instance instance;
    const Strings unknown; // the columns in which a wanted NULL stands for a value that the store lacks
    const Strings erased;  // those that cdc_forget has blanked for some keys
    const Vector<Oid> leaves;
    const bool has_positions; // not if the source is a view or a foreign table
    pg::RowStore rows;
    int64 inserts = 0;
    int64 updates = 0;
    int64 deletes = 0;
    bool changes_keys = false;
    Set<Strings> lacking_in_inserts; // each result of lacking_in() among the rows to insert

private:
    String name_;
};

// The plans of one call. `task` follows "cannot" in a refusal.
struct Plans {
    explicit Plans(String description) : task(std::move(description)) {}
    ~Plans();
    Plans(const Plans&) = delete;
    Plans& operator=(const Plans&) = delete;

    const Plan& add(const catalog::Instance& instance, const Strings& unknown, const pg::RowStore& states,
                    const pg::RowStore& moves);
    const Plan* find(Oid leaf) const;
    int64 size() const;

    String task;
    Vector<Plan*> tables;
};

} // namespace cdc::store::revert
