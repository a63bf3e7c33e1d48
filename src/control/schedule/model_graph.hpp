// The models of a database and what each reads, taken from the catalog in one go. It reads no definition, so that a
// look at hundreds of idle models costs next to nothing.
#pragma once

#include "catalog/dependencies.hpp"

namespace cdc::control {

// Both lists have each model after those that it reads.
class ModelGraph {
public:
    ModelGraph();

    // The models that may have work now, or once those before them are applied; model_bound() tells for certain. Those
    // in error are among them, and so is `named`.
    Vector<ObjectId> with_work(ObjectId named = 0) const;

    // The models that read an object, directly or not.
    Vector<ObjectId> built_on(ObjectId object) const;

    // When a model next gets work from the clock alone.
    TimestampTz next_run() const { return next_run_; }

private:
    struct Model {
        std::optional<Lsn> cursor;
        bool is_called_for; // by its own state, whatever its inputs do
    };

    std::span<const catalog::Dependency> inputs_of(ObjectId model) const;
    ObjectId maker_of(ObjectId input) const; // the transform of a store; any other object itself
    void add_in_order(ObjectId model, Set<ObjectId>& seen);
    Map<ObjectId, Lsn> last_commits() const;

    Map<ObjectId, Model> models_;
    Vector<catalog::Dependency> edges_;
    Map<ObjectId, ObjectId> transforms_; // by their stores
    Vector<ObjectId> order_;
    TimestampTz next_run_ = DT_NOEND;
};

// ModelGraph::with_work() for a process that asks again and again. It reads the catalog only if the answer can differ
// from the last one.
class ModelWatch {
public:
    const Vector<ObjectId>& with_work();

private:
    Vector<ObjectId> with_work_;
    uint64 ended_writers_ = 0; // the server's count just before the last reading
    TimestampTz valid_until_ = DT_NOBEGIN;
};

} // namespace cdc::control
