// The state of each captured table, model and sink, with what keeps it from being current.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::control {

struct State {
    const char* name = "streaming";
    String reason = {};                    // for cdc.status.detail
    String error = {};                     // for cdc.status.last_error
    std::optional<TimestampTz> since = {}; // from when changes may have passed it by uncounted
    String defect = {};                    // what the system catalogs show to be wrong, which holds no table's value
    bool is_reason_of_mark = false;        // `reason` is that of a stale mark, which may quote an error
};

// Whether users know an object as a captured table, a model or a sink. A transform's store is none of these.
bool has_state(const catalog::Object& object);

// Works out each state once. It takes no lock on a source or a store, so that it answers while DDL or a rebuild holds
// one.
class States {
public:
    // Where pauses are ignored, each object has the state that it would have if nothing were paused.
    enum class Pauses { shown, ignored };

    // The snapshot is the active one.
    explicit States(Snapshot snapshot, Pauses pauses = Pauses::shown);

    State of(const catalog::Object& object);

private:
    // The object at the root of a model's delay, and how it is.
    struct Delay {
        String cause;
        TimestampTz since;
    };

    State soundness_of(const catalog::Object& object) const;
    State own_state(const catalog::Object& object) const;
    std::optional<Delay> delay_by_inputs(ObjectId model);
    std::optional<Delay> delay_by(ObjectId id);

    Snapshot snapshot_;
    Pauses pauses_;
    Map<ObjectId, catalog::Staleness> marks_;
    Map<ObjectId, std::optional<Delay>> delays_;
};

} // namespace cdc::control
