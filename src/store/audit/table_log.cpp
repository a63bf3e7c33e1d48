#include "store/audit/table_log.hpp"

#include "store/audit/change_entries.hpp"
#include "store/audit/commit_span.hpp"
#include "store/audit/version_entries.hpp"
#include "store/read/page_hints.hpp"
#include "store/schema/marks.hpp"
#include "store/write/apply.hpp"

namespace cdc::store::audit {
namespace {

class TableLog {
public:
    TableLog(const Wanted& wanted, EntryVisitor visit)
        : wanted_(wanted), instance_(wanted.instance), visit_(visit),
          cursor_(catalog::read_cursor(instance_.id, GetActiveSnapshot())),
          span_(commits_between(instance_, cursor_, wanted.request.from_time, wanted.request.to_time)) {
        if (const std::optional<Lsn> lsn = wanted.request.lsn) {
            span_.range = {std::max(span_.range.after, std::max(*lsn, no_lsn) - 1),
                           std::min(span_.range.through, *lsn)};
        }
    }

    void read_applied_versions() const {
        if (has_versions()) {
            read_version_entries(wanted_, cursor_->lsn, false, visit_);
        }
    }

    void read_all() {
        if (has_versions() && wanted_.key) {
            read_by_key();
            return;
        }
        if (has_versions() && !span_.is_whole) {
            read_version_entries(wanted_, cursor_->min_lsn - 1, false, visit_);
        }
        read_changes({});
    }

    int64 missing_rows() const { return missing_rows_; }

private:
    bool has_versions() const { return cursor_ && instance_.keeps_history(); }

    void read_changes(capture::Range range) {
        missing_rows_ += read_change_entries(
            wanted_, {std::max(range.after, span_.range.after), std::min(range.through, span_.range.through)}, visit_);
    }

    // Each applied change above this LSN has a retained version, which the version before it precedes. While the commit
    // rows list the wrong pages, reading one transaction would cost as much as reading all.
    Lsn versions_lead_to_changes_above() const {
        if (catalog::is_stale(instance_.id, GetActiveSnapshot()) ||
            cursor_->file_stamp != file_stamp(instance_.change_table)) {
            return cursor_->lsn;
        }
        return std::min(cursor_->lsn,
                        std::max({cursor_->unversioned_lsn, cursor_->history_from, forgotten_through(instance_.id)}));
    }

    // Before the last comparison, a change may have replaced another row than the earlier version has.
    bool is_own_change(const Entry& version) const {
        capture::CommitScan commit(instance_.id, {version.lsn - 1, version.lsn}, GetActiveSnapshot());
        return version.lsn > cursor_->compared_lsn && commit.next() && commit.row().changes() > large_commit_rows;
    }

    // A version has only the last of its changes' actors, so the author is tested afterwards.
    void read_by_key() {
        const Lsn searched = versions_lead_to_changes_above();
        const Lsn expired = cursor_->min_lsn - 1;
        const auto follow = [&](const Entry& version) {
            if (version.lsn <= expired || (version.lsn > searched && is_own_change(version))) {
                if (wanted_.passes(version)) {
                    visit_(version);
                }
            } else if (version.lsn > searched) {
                read_changes({version.lsn - 1, version.lsn});
            }
        };
        read_version_entries(wanted_, searched < cursor_->lsn ? cursor_->lsn : expired, true, follow);
        read_changes({.through = searched});
        read_changes({.after = cursor_->lsn});
    }

    const Wanted& wanted_;
    const catalog::Instance& instance_;
    EntryVisitor visit_;
    std::optional<catalog::Cursor> cursor_;
    CommitSpan span_;
    int64 missing_rows_ = 0;
};

} // namespace

void read_table_log(const Wanted& wanted, bool reads_changes, EntryVisitor visit) {
    TableLog log(wanted, visit);
    // Restating rewrites a transform's versions, and leaves its changes as the feed has told them.
    reads_changes && !wanted.instance.is_derived() ? log.read_all() : log.read_applied_versions();
    if (log.missing_rows() > 0) {
        pg::report(WARNING, ERRCODE_DATA_CORRUPTED,
                   text("the audit log lacks {} rows that were removed from {}", log.missing_rows(),
                        pg::display_name(wanted.instance.change_table)));
    }
}

} // namespace cdc::store::audit
