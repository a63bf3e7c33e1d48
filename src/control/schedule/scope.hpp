// What a call of cdc_apply covers, and which of that has work to do.
#pragma once

#include "control/schedule/backlog.hpp"

namespace cdc::control {

// One object with all that it reads; or what the current user owns, in one task or in all, and what their models read.
class Scope {
public:
    explicit Scope(const std::optional<catalog::Object>& named);

    bool covers(const catalog::Object& object) const;
    bool covers_task(const catalog::Object& task) const;
    ObjectId named() const { return named_; }
    bool is_named(const catalog::Object& object) const { return object.id == named_; }

    // The tables that are covered by name or as inputs, rather than through their task.
    const Set<ObjectId>& tables() const { return tables_; }

private:
    void add_with_inputs(const catalog::Object& object);

    ObjectId task_ = 0;
    ObjectId named_ = 0; // anything but a task
    Set<ObjectId> listed_;
    Set<ObjectId> tables_;
};

// What brings a scope up to a horizon. It is known beforehand, so that it can be locked in one go.
struct Work {
    Work(const Scope& scope, Lsn horizon, Set<ObjectId> tables_to_load);

    Set<ObjectId> objects;                                  // all that must be locked
    Vector<std::pair<catalog::Object, ApplyBatch>> batches; // of each task
    Vector<catalog::Object> models;                         // each after those that it reads
};

} // namespace cdc::control
