// The columns of one of a model's tables.
#pragma once

#include "model/base/cells.hpp"
#include "model/base/definition.hpp"

namespace cdc::model {

// Who gives a column its values.
enum class Filling {
    source, // the rules copy it, and its type follows the source's
    rules,
    row_number, // the engine, unless the rules do: the primary key, which a row keeps for as long as it exists
    key_number, // the engine: one number for all rows of a business key
};

struct LayoutColumn {
    Field field;
    Filling filling = Filling::rules;
    String default_name = {}; // of a housekeeping column
    bool is_required = false;
    bool is_journaled = false;
    bool is_absent = false; // from a table that was adopted
};

using Columns = Vector<std::size_t>;

// Rows of one key, ordered by their time and ties, with a cell for each column of the layout.
using Rows = Vector<Cells>;

// A row is known by its key, its time and its ties.
struct Layout {
    const char* role = "table"; // and, for any other table, the suffix of its name
    String comment;
    Vector<LayoutColumn> columns;
    Columns key;
    std::optional<std::size_t> time;
    Columns ties;
    std::optional<std::size_t> end;         // of periods that may overlap; one of `indexes` is on the key and this
    std::optional<std::size_t> first_seen;  // without a time: says which rows are older than the retained history
    std::optional<std::size_t> primary_key; // where it isn't all of the above
    Vector<Columns> indexes;                // further ones, which are made once the table is filled
    Cells ghost;                            // a row that is always there, and that no pass looks at
    bool reads_all_rows = false;            // of a key, even those before its timeline starts; see Rules::needed()
    bool only_grows = false;                // if a row changes or goes after all, the table's readers start over
    bool is_adopted = false;
    int fill_factor = 100;

    std::size_t add(const Field& field);
    std::size_t add_housekeeping(const Definition& definition, const String& default_name, Oid type,
                                 Filling filling = Filling::rules);

    const String& name(std::size_t column) const { return columns[column].field.name; }
    Strings names(const Columns& chosen) const;
    Strings present_names() const;
    Fields fields(const Columns& chosen) const;
    Columns identity() const; // the key, the time and the ties
    Columns journaled() const;

    Cells new_row() const { return make_cells(columns.size()); }
    Cells copy(Cells row) const;

    // Copies of the stored rows that are older than `since`.
    Rows rows_before(const Rows& stored, TimestampTz since) const;
};

} // namespace cdc::model
