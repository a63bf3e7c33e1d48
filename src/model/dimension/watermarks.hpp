// The table <name>_watermarks of a dimension in business time.
//
// An event that is later than all others of its key only adds to the versions, so the older events needn't be read. But
// the versions don't show an event that repeated the values before it, or one that lost a tie. For a key that has such
// events, this table has the time of the last event and of the last tie.
#pragma once

#include "model/base/definition.hpp"
#include "model/dimension/business_time.hpp"
#include "model/kind/rules.hpp"

namespace cdc::model {

// What the rules of the dimension, which come first, have found for the key at hand.
struct KeyEvents {
    Events events;
    TimestampTz stored_until = DT_NOBEGIN; // the last start or end among the stored versions
    TimestampTz wanted_until = DT_NOBEGIN; // and among the wanted ones
    bool can_replace_last = false;         // the first of the events may take the place of the key's last
};

class Watermarks final : public Rules {
public:
    // `key_events` is read for each key.
    Watermarks(const catalog::Object& model, const Layout& versions, KeyEvents* const& key_events);

    void open(const Extent& extent) override { is_check_ = extent.is_check; }
    bool can_continue(const Timeline& timeline, const Rows& stored) override;
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;

private:
    TimestampTz last_event(const Rows& stored) const;
    TimestampTz last_tie(const Rows& stored) const {
        return stored.empty() ? DT_NOBEGIN : time_of(stored.front()[last_tie_]);
    }

    KeyEvents* const& key_events_;
    std::size_t last_event_;
    std::size_t last_tie_;
    bool is_check_ = false;
};

} // namespace cdc::model
