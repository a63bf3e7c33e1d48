// The state of each captured table and model, with what keeps it from being current.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

struct State {
    const char* name = "streaming";
    String reason = {};                    // for cdc.status.detail
    String error = {};                     // for cdc.status.last_error
    std::optional<TimestampTz> since = {}; // from when changes may have passed it by uncounted
};

// Works out each state once. It takes no lock on a source or a store, so that it answers while DDL or a rebuild holds
// one.
class States {
public:
    explicit States(Snapshot snapshot) : snapshot_(snapshot) {}

    State of(const catalog::Object& object);

private:
    // The object at the root of a model's delay, and how it is.
    struct Delay {
        String cause;
        TimestampTz since;
    };

    State own_state(const catalog::Object& object) const;
    std::optional<Delay> delay_by_inputs(ObjectId model);
    std::optional<Delay> delay_by(ObjectId id);

    Snapshot snapshot_;
    Map<ObjectId, std::optional<Delay>> delays_;
};

} // namespace cdc::control
