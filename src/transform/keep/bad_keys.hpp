// The keys whose data is bad. An apply sees only the keys that changed, so a side table remembers those that are bad
// at the applied instant, and the transform is in error until the last of them is mended.
#pragma once

#include "catalog/object.hpp"
#include "pg/row_store.hpp"
#include "transform/keep/keyed_table.hpp"
#include "transform/query/key_index.hpp"

namespace cdc::transform {

struct Problem {
    String failure; // empty for a duplicate key
    int64 rows = 0; // how many the key has, where that is known; otherwise 0

    String reason() const { return failure.empty() ? String("the query gives more than one row for it") : failure; }
};

// The columns of the side table.
Vector<pg::Column> bad_key_columns(const ResultShape& shape);

// One problem, and how many more there are. Empty if there is none.
String summarize_bad_keys(Oid table);

class BadKeys {
public:
    // Only problems that begin after `logged_until`, or are current, go to the error log.
    BadKeys(const catalog::Object& transform, const ResultShape& shape, Oid table, bool has_rows,
            TimestampTz logged_until);

    // What was known of a key, which set() then replaces.
    std::optional<Problem> take(Cells key);
    void set(Cells key, const Problem& problem);

    // Says that a key has become bad, or bad in another way.
    void log(Cells key, const Problem& problem, TimestampTz since, bool is_current);

    // Writes the side table, and returns how many rows it has gained.
    int64 finish();

private:
    String message(Cells key, const Problem& problem) const;

    const catalog::Object& transform_;
    const ResultShape& shape_;
    Oid table_;
    TimestampTz logged_until_;
    std::optional<KeyIndex> known_;
    Vector<ItemPointerData> taken_;
    pg::RowStore added_;
    int logged_ = 0;
};

} // namespace cdc::transform
