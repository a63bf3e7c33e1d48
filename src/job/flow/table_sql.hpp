// The statements that write a flow's input to a table. They read the input as a table named `input_name`.
#pragma once

#include "job/flow/input.hpp"

namespace cdc::job {

inline constexpr const char* input_name = "cdc_flow_input";

class TableSql {
public:
    TableSql(const Flow& flow, Oid table, const Mapping& mapping);

    Sql insert() const;

    // Inserts new keys and updates the rows that differ. Returns both counts.
    Sql upsert() const;

    // Returns a key that the input has twice, and the first and last of its lines.
    Sql find_duplicate() const;

    // Returns how many rows the table has, and how many of them the input lacks.
    Sql count_missing() const;
    Sql delete_missing() const;
    Sql delete_all() const { return Sql("DELETE FROM ") + table_; }

private:
    Sql unless_ignored(std::size_t column, const Sql& otherwise) const;
    Sql default_of(std::size_t column) const;
    Sql same_key() const;
    Sql update(const Vector<std::size_t>& columns) const;

    const Flow& flow_;
    Oid relation_;
    const Mapping& mapping_;
    Sql table_;
    Sql input_ = Identifier{input_name};
};

} // namespace cdc::job
