// The steps that bring tables and models up to date, for cdc_apply and for the worker. Each target works in a
// subtransaction of its own, so that one that fails stops only what depends on it.
#pragma once

#include "control/schedule/backlog.hpp"

namespace cdc::control {

struct Applied {
    String name;
    String kind;
    bool is_first_load = false;
    int64 changes = 0;
    Lsn lsn = no_lsn;
};

class Run {
public:
    // A worker passes over what others have locked; a caller waits. The error of the `named` target is raised.
    enum class Mode { worker, caller };
    explicit Run(Mode mode, ObjectId named = 0) : mode_(mode), named_(named) {}

    // Fetches what no trigger brings: a first load, a repair, a remote's changes, and with `compare` a comparison.
    void fetch(ObjectId table, bool compare);

    // Applies a table's changes. False if it was passed over, and nothing recalls that it is behind.
    bool apply_table(ObjectId table, Lsn through);

    // Applies the tables of a batch that `include` accepts, all to one LSN.
    void apply_task(const catalog::Object& task, const ApplyBatch& batch,
                    FunctionRef<bool(const catalog::Object&)> include);

    // Applies a model as far as all that it reads is applied. Returns whether it had anything to do.
    bool apply_model(const catalog::Object& model);

    bool has_failed(ObjectId id) const { return failed_.contains(id); }
    const Map<ObjectId, Applied>& results() const { return results_; }

private:
    bool lock(ObjectId id) const;

    // `work` returns the problem that the target is left with, if any, or nothing to leave its state alone.
    bool run_target(ObjectId id, FunctionRef<std::optional<String>(const catalog::Object&)> work);
    void record_state(catalog::Object& object, bool due, int sqlstate, const String& error);
    Applied& result_for(const catalog::Object& object);

    Mode mode_;
    ObjectId named_;
    Set<ObjectId> failed_;
    Map<ObjectId, Applied> results_;
};

bool is_paused(const catalog::Object& object);

} // namespace cdc::control
