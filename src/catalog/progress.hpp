// How far a long piece of work has come, for other connections to see in cdc.status and pg_stat_activity.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// Shows work on an object for a scope. A process reports one piece of work at a time.
class Progress {
public:
    Progress(ObjectId object, double expected_rows);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    // Counts a row, and lets a cancel through.
    void step() {
        CHECK_FOR_INTERRUPTS();
        if (++rows_ % publish_every == 0) {
            publish();
        }
    }
    int64 rows() const { return rows_; }

    // Has each call of cdc.count_row() count a row while `body` runs: for a query that returns few of the rows it
    // reads.
    void count_rows_in(FunctionRef<void()> body);
    static void count_row();

    // Shows a share from 0 to 1, for work that isn't measured in rows.
    void show(double done) const;

private:
    static constexpr int64 publish_every = 1024;

    void publish() const;

    ObjectId object_;
    double expected_rows_;
    int64 rows_ = 0;
};

// From 0 to 1, while some process is working on the object.
std::optional<double> progress_of(ObjectId object);

} // namespace cdc::catalog
