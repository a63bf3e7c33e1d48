// The tables that a transform has beside its result and its store. They are in the default task's internal schema.
#pragma once

#include "catalog/object.hpp"
#include "transform/query/definition.hpp"

namespace cdc::transform {

// How far a transform has come. It is the one row of a side table, so a snapshot sees it and the result alike.
struct Progress {
    TimestampTz first = DT_NOBEGIN;       // the first instant of the inputs' history that it has read
    TimestampTz instant = DT_NOBEGIN;     // the result is kept up to here
    TimestampTz since = DT_NOBEGIN;       // and holds from here on: the last commit, or the last multiple of `every`
    TimestampTz last_change = DT_NOBEGIN; // no input has changed between this and `instant`
    Lsn read_through = no_lsn;            // none of the inputs' commits up to here is held back
    bool is_holding_back = false;
    int64 rows = 0;
    int64 bad_keys = 0;
    String failure = {}; // if the query fails as a whole
    String basis = {};
    bool is_outdated = false;
    int64 fingerprint = 0;          // of the definition that was last restated
    Lsn redefined_through = no_lsn; // the store's changes up to here may be of versions that are rewritten
    Strings tables_read = {};       // the instances behind this definition and all earlier ones
};

// By the active snapshot. Nothing before the first fill.
std::optional<Progress> read_progress(ObjectId transform);
void write_progress(ObjectId transform, const Progress& progress);

// Has the next apply restate. Any role may call it.
void mark_outdated(ObjectId transform);

Oid bad_keys_table(ObjectId transform);
Vector<Oid> totals_tables(ObjectId transform);

// Makes the tables of bad keys and of running totals anew, and the table of progress if it is absent.
void remake_side_tables(const catalog::Object& transform, const Definition& definition, const ResolvedQuery& query);

void delete_rows(Oid table);

} // namespace cdc::transform
