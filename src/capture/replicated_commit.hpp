// The commit time of a transaction that a subscription applies: the publisher's, as far as the order of commits allows.
// README.md has the rules.
#pragma once

#include "catalog/access.hpp"

namespace cdc::capture {

class ReplicatedCommit {
public:
    // Whether the current transaction is a subscription's, and the catalog can note that.
    static bool is_under_way();

    // Notes the tables as subscribed, and takes the locks that time_at() needs. So make it before drawing the LSN.
    explicit ReplicatedCommit(const Vector<ObjectId>& tables);

    TimestampTz time_at(Lsn lsn) const;

private:
    TimestampTz latest_time_below(Lsn lsn, TimestampTz wanted) const;

    Vector<ObjectId> tables_;
    String subscription_;
};

} // namespace cdc::capture
