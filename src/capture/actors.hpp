// Who made each of a transaction's changes. Most transactions have one actor, whom their commit rows name. For the
// others, a commit row also lists the sequence numbers at which the actor changes.
#pragma once

#include "pg/value.hpp"

namespace cdc::capture {

// An empty name stands for no actor.
class ActorRuns {
public:
    ActorRuns() = default;
    ActorRuns(Vector<int32> starts, Strings actors) : starts_(std::move(starts)), actors_(std::move(actors)) {}

    // The changes from this sequence number on are by this actor.
    void note(int32 sequence, StringView actor);

    // Gives the changes that had no actor the one at the commit. The result is empty if all are by `listed`.
    ActorRuns settled(StringView at_commit, StringView listed) const;

    bool empty() const { return starts_.empty(); }
    const Vector<int32>& starts() const { return starts_; }
    const Strings& actors() const { return actors_; }

    // The actor of a change. There is at least one run.
    const String& at(int32 sequence) const;

private:
    Vector<int32> starts_;
    Strings actors_;
};

} // namespace cdc::capture
