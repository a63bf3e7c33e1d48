#include "capture/actors.hpp"

namespace cdc::capture {

void ActorRuns::note(int32 sequence, StringView actor) {
    if (!empty() && starts_.back() == sequence) {
        starts_.pop_back();
        actors_.pop_back();
    }
    if (empty() || actors_.back() != actor) {
        actors_.emplace_back(actor);
        starts_.push_back(sequence);
    }
}

ActorRuns ActorRuns::settled(StringView at_commit, StringView listed) const {
    ActorRuns result;
    for (std::size_t i = 0; i < starts_.size(); ++i) {
        result.note(starts_[i], actors_[i].empty() ? at_commit : actors_[i].view());
    }
    return result.actors_.size() == 1 && result.actors_.front() == listed ? ActorRuns() : result;
}

const String& ActorRuns::at(int32 sequence) const {
    return actors_[std::upper_bound(starts_.begin() + 1, starts_.end(), sequence) - starts_.begin() - 1];
}

} // namespace cdc::capture
