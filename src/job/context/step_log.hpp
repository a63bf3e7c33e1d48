// The counts, notes and rejected rows of one try at a step. They are kept in memory, so that they can be saved after
// the step's work is undone.
#pragma once

#include "job/context/runs.hpp"
#include "pg/row_store.hpp"
#include "catalog/progress.hpp"

namespace cdc::job {

// Where a row came from, as far as that is known.
struct Origin {
    std::optional<int64> line;
    String text;
};

// The part of a run's progress that a step stands for.
struct Share {
    double start = 0;
    double size = 1;

    Share part(std::size_t index, std::size_t count) const {
        const double each = size / static_cast<double>(count);
        return {start + each * static_cast<double>(index), each};
    }
};

// Make a StepLog outside the subtransaction that does the work.
class StepLog {
public:
    StepLog(const Run& run, const String& step, Share share);

    struct Counts {
        int64 read = 0;
        int64 inserted = 0;
        int64 updated = 0;
        int64 deleted = 0;
        int64 rejected = 0;
    } counts;

    ObjectId job() const { return run_.job; }
    void note(const String& message);
    void show_progress(double done) const { progress_.show(share_.start + share_.size * done); }

    // Notes a statement that is about to run, with its plan if it has one, if the run is traced.
    void trace(const Sql& statement, pg::QueryOptions options = {}, bool has_plan = true);

    // From here on, reject() logs this many rows and goes on.
    void allow_rejects(int64 most) { most_rejects_ = most; }
    bool allows_rejects() const { return most_rejects_.has_value(); }

    // A row has caused an error. The error is raised unless the row can be skipped.
    void reject(ErrorData* error, const Origin& origin);
    [[noreturn]] void raise(ErrorData* error, const Origin& origin);

    // These functions write to the log tables. The rows that a try has rejected are left out if another try follows.
    void save_notes() const;
    void save_rejects() const;
    void save_failure(const ErrorData& error) const;
    void save_counts() const;

private:
    const Run& run_;
    String step_;
    Share share_;
    catalog::Progress progress_;
    TimestampTz started_ = GetCurrentTimestamp();
    pg::RowStore notes_;
    pg::RowStore rejects_;
    std::optional<int64> most_rejects_;
    Origin culprit_;
};

// Whether an error can be the fault of one row: a conversion, a constraint, or a trigger's objection.
bool is_fault_of_row(const ErrorData& error);

} // namespace cdc::job
