// The tables, foreign tables and composite types of an instance that have a column for each stored one.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"

namespace cdc::store {

struct ColumnRelation {
    Oid relation;
    bool has_rows;
    bool is_type;
    bool has_old_values;
    bool only_live_columns;
    bool holds_runs; // or erasures: of the stored columns it has just the key, and perhaps a shared one

    Sql word() const { return is_type ? Sql("ATTRIBUTE") : Sql("COLUMN"); }

    // The columns that hold a stored column's values: its own, and that for an update's old value.
    Strings columns_for(const catalog::StoredColumn& column) const;

    // The action that gives a column a type and, where there are rows, a value.
    Sql retyping(const String& name, const pg::ColumnType& type, const Sql& value) const;

    // Drops the indexes that could keep a column from taking a type: all that are not unique if the type has no order,
    // and else those that are not B-trees.
    void drop_unfit_indexes(const String& name, Oid type) const;

    // Runs ALTER as the relation's owner.
    void alter(const Vector<Sql>& actions) const;
};

Vector<ColumnRelation> column_relations_of(const catalog::Instance& instance);

// Whether a relation of an instance has the stored columns; the views do too.
bool has_stored_columns(const catalog::RelationUse& use);

} // namespace cdc::store
