// The business keys whose present data is bad. They are kept in the catalog, because a batch sees only the keys that
// changed, and the model is in error until the last of them is mended.
#pragma once

#include "model/input/timeline_source.hpp"

namespace cdc::model {

class Problems {
public:
    Problems(const catalog::Object& model, const TimelineSource& timelines, Snapshot snapshot);

    bool has(Cells key) const { return find(key) != nullptr; }

    // Replaces what is known of a key, and logs each skip that is new.
    void record(const Timeline& timeline, const Vector<Skip>& skips);

    static void clear(ObjectId model);

    // Removes the model's lines from the error log that may speak of a forgotten row: all but those of its present
    // problems, or given the only key that the row affected, all but those of other keys.
    static void erase_log(ObjectId model, const std::optional<String>& sole_key);

    // One of a model's problems, and how many more there are. Empty if it has none.
    static String summary(ObjectId model);

private:
    struct Known {
        Cells key;
        ItemPointerData row;
    };

    const Known* find(Cells key) const;

    const catalog::Object& model_;
    const TimelineSource& timelines_;
    KeyType key_;
    Vector<Known> known_; // in key order
};

} // namespace cdc::model
