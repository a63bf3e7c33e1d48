// Who made the commits of a transform's inputs. The versions that a commit causes get its author.
#pragma once

#include "capture/commit_log.hpp"
#include "pg/scan.hpp"

namespace cdc::store {

class Authors {
public:
    explicit Authors(Snapshot snapshot)
        : commits_(catalog::relation("commits"), catalog::relation("commits_lsn_idx"), snapshot) {}

    // Nobody, if no retained commit has this LSN.
    capture::Author of(Lsn lsn) {
        commits_.seek({{0, BTEqualStrategyNumber, Int64GetDatum(lsn)}});
        return commits_.next() ? capture::CommitRow(commits_.slot()).author() : capture::Author{};
    }

private:
    pg::IndexScan commits_;
};

} // namespace cdc::store
