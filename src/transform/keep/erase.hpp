// Erasing from a transform what an input has lost. Restating does most of it; what is left are the store's retained
// changes, its dropped columns, and the versions that are older than the inputs' history.
//
// These run as the transform's owner, who holds its lock. Each returns the number of rows that it wrote.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::transform {

struct Erasure {
    String source;                       // the capture instance
    Strings key = {};                    // one value for each key column; none where a column is purged
    Vector<int32> ordinals = {};         // the columns that are erased; none where the whole row is
    TimestampTz first_seen = DT_NOBEGIN; // when the key first had a row
    TimestampTz kept_from = DT_NOEND;    // the start of the version that keeps its values
    bool may_be_older = false;           // the input no longer knows whether the key had a row before `first_seen`
};

// Whether the transform's present query reads the erased values itself.
bool reads_erased(const catalog::Object& transform, const Erasure& erasure);

// Whether an earlier query of the transform may have written the erased values. Any role may call this.
bool once_read(const catalog::Object& transform, const Erasure& erasure);

// Whether the transform has been replaced, and still has the rows of such a query. Any role may call this.
bool has_earlier_rows(const catalog::Object& transform, const Erasure& erasure);

// For a transform that has a cursor, once its inputs have lost the values. The models that read it are left outdated.
// `note_key` hears of each key whose history has been rewritten, as text. A key with a NULL is given as empty.
int64 erase(const catalog::Object& transform, const Erasure& erasure, FunctionRef<void(const Strings&)> note_key);

// For a transform that reads a purged column, and so can't be computed: what comes from that column becomes NULL.
int64 purge(const catalog::Object& transform, const Erasure& erasure);

// Erases from what the store has kept from before a restatement: dropped columns, changes, and the versions that could
// not be computed again. If one of those versions changes, the models that read it are left outdated.
int64 erase_earlier_queries(const catalog::Object& transform, const Erasure& erasure);

} // namespace cdc::transform
