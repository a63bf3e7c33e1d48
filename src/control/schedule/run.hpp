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
    // A worker does one piece of that, and is told whether another can follow now.
    bool fetch(ObjectId table, bool compare);

    // The part of fetching that waits for the table and its models to be applied.
    void forget_partitions(ObjectId table);

    // Applies a table's changes. False if it was passed over, and nothing recalls that it is behind.
    bool apply_table(ObjectId table, Lsn through);

    // Applies a table that is behind its task up to an LSN, and leaves it due.
    void catch_up(ObjectId table, Lsn through);

    // Applies the tables of a batch that `include` accepts, all to one LSN. False if the task waits for a lock instead.
    bool apply_task(const catalog::Object& task, const ApplyBatch& batch,
                    FunctionRef<bool(const catalog::Object&)> include);

    // Applies a model as far as all that it reads is applied. Returns whether it had anything to do. With
    // `most_changes`, it may stop sooner; last_piece() then tells.
    bool apply_model(const catalog::Object& model, int64 most_changes = PG_INT64_MAX);

    struct ModelPiece {
        int64 changes = 0;
        bool has_more = false;
    };
    ModelPiece last_piece() const { return last_piece_; }

    // Commits one transaction in a sink's target, if its sources are level: see sink_position.hpp.
    struct ShippingOptions {
        int64 piece_keys;
        bool takes_over = false;
        FunctionRef<void()> on_delay;
    };
    struct Shipping {
        bool has_shipped = false;
        bool is_uneven = false;
        bool has_more = false; // a copy in pieces goes on
        int64 keys_copied = 0;
    };
    Shipping ship(ObjectId id, const ShippingOptions& options);

    // Applies all that is upstream of a sink as far as any of it has come. The caller holds the locks of all of it.
    void level(const Vector<catalog::Object>& upstream);

    // Has a caller leave alone whatever else would have to be locked.
    void keep_to(Set<ObjectId> locked) { locked_ = std::move(locked); }

    void also_allow(ObjectId id) {
        if (locked_) {
            locked_->insert(id);
        }
    }

    // What the run has locked and worked on.
    const Set<ObjectId>& visited() const { return visited_; }

    // What had work but no room in the lock table: see lock_budget.hpp.
    const Set<ObjectId>& put_off() const { return put_off_; }

    bool has_failed(ObjectId id) const { return failed_.contains(id); }
    const Map<ObjectId, Applied>& results() const { return results_; }

private:
    bool admit(ObjectId id, const Vector<ObjectId>& inputs = {}, bool reads_all = false, ObjectId own_store = 0);
    bool lock(ObjectId id) const;
    Lsn end_of_piece(const catalog::Object& model, Lsn after, Lsn through, int64 most_changes);

    // `work` returns the problem that the target is left with, if any, or nothing to leave its state alone.
    bool run_target(ObjectId id, FunctionRef<std::optional<String>(const catalog::Object&)> work);
    void record_state(catalog::Object& object, bool due, int sqlstate, const String& error);
    Applied& result_for(const catalog::Object& object);

    Mode mode_;
    ObjectId named_;
    Set<ObjectId> failed_;
    std::optional<Set<ObjectId>> locked_;
    Set<ObjectId> visited_;
    Set<ObjectId> put_off_;
    ModelPiece last_piece_;
    Map<ObjectId, Applied> results_;
};

bool is_paused(const catalog::Object& object);

} // namespace cdc::control
