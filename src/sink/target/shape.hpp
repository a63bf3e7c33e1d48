// A source as it is now, in the terms that its tables in the target are made from.
#pragma once

#include "catalog/instance.hpp"
#include "sink/source/definition.hpp"
#include "sink/target/types.hpp"

namespace cdc::sink {

struct SourceColumn {
    String id; // which a renaming in a store doesn't change
    pg::Column local;
    TargetType type;
    int32 ordinal = 0; // in a store
    bool is_dropped = false;
    TimestampTz converted_at = 0; // by an expression, if the sink has a mark of that
    TimestampTz relabeled_at = 0; // likewise
};

struct Shape {
    // By the active snapshot.
    Shape(ObjectId sink, const SourceEntry& source);

    SourceEntry entry;
    std::optional<catalog::Instance> store;
    Oid relation = InvalidOid; // a model's table, or a store's current table
    Vector<SourceColumn> columns;
    Vector<std::size_t> key; // into `columns`
    bool is_dimension = false;

    // The first instant of a store's history, and the one up to which that has expired.
    TimestampTz history_began = DT_NOBEGIN;
    TimestampTz expired_through = DT_NOBEGIN;

    // The versions that began up to here may belong to a partition that the store has forgotten.
    TimestampTz forgotten_through = DT_NOBEGIN;

    bool has_lost_rows = false; // in either way, so that only the target has them

    bool keeps_history() const { return store && store->keeps_history(); }
    Vector<pg::Column> key_columns() const;
};

} // namespace cdc::sink
