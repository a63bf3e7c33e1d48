// Erasing from the retained changes of a transform's store, which restating leaves as they were.
#pragma once

#include "transform/keep/readers.hpp"

namespace cdc::transform {

class ChangeEraser {
public:
    ChangeEraser(ObjectId store, const ResultShape& shape);

    // Notes a key whose versions have been rewritten.
    void add(const RewrittenKey& rewritten);

    // Blanks these columns in the changes of those keys, and removes the changes of the keys that have no version left.
    // Consumers are then told each key's present row again. Returns the number of changes that it wrote.
    int64 finish(const Strings& columns);

private:
    struct Key {
        Cells values;
        bool has_versions;
    };

    const Key* find(Cells key) const;

    ObjectId store_;
    const ResultShape& shape_;
    MemoryContext memory_ = CurrentMemoryContext;
    bool has_consumers_;
    bool strands_consumers_ = false;
    Vector<Key> keys_;
    Announcements announcements_;
};

// In the changes up to an LSN, blanks each value that the key's open version doesn't have too, and removes the changes
// of the keys that have no version.
int64 blank_changes_through(const catalog::Instance& store, Lsn through);

} // namespace cdc::transform
