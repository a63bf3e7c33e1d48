#include "store/write/apply.hpp"

#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/read/fold.hpp"
#include "catalog/progress.hpp"
#include "catalog/object.hpp"
#include "pg/compat.hpp"
#include "store/schema/long_values.hpp"
#include "store/schema/prior_key.hpp"
#include "store/write/prior_writer.hpp"
#include "store/write/run_writer.hpp"

namespace cdc::store {
namespace {

class StoreWriter {
public:
    StoreWriter(const catalog::Instance& instance, Snapshot snapshot, int64 changes)
        : instance_(instance), current_(instance.current_table),
          current_layout_(instance, current_.relation(), current_headers()) {
        if (instance.keeps_history()) {
            prior_.emplace(instance, changes);
        }
        runs_.emplace(instance, snapshot);
    }

    RunWriter& runs() { return *runs_; }

    void close(Version& version, TimestampTz to) {
        if (prior_) {
            const bool was_stored = version.is_applied();
            mark_applied(version);
            version.set(Header::to, TimestampTzGetDatum(to));
            version.set(Header::was_current_to, now_);
            prior_->add(version, was_stored, runs_->taken());
        }
    }

    void leave_open(Version& version, TupleTableSlot* stored) {
        mark_applied(version);
        if (version.is_delete() && !prior_) {
            if (stored != nullptr) {
                current_.remove(stored);
            }
        } else if (stored != nullptr) {
            current_.update(stored, current_layout_.write(current_.row(), version));
        } else {
            current_.insert(current_layout_.write(current_.row(), version));
        }
    }

    void finish() {
        runs_->finish();
        runs_.reset();
        if (prior_) {
            const BlockNumber first_new = prior_->pages_before();
            prior_->finish();
            prior_.reset();
            // Reading all of an old history is left to cleanup.
            if (!lacks_prior_key(instance_.prior_table)) {
                index_ends(instance_, first_new);
            }
        }
        current_.finish();
    }

    // The new versions that start at their LSNs.
    int64 timely_versions() const { return timely_versions_; }

private:
    void mark_applied(Version& version) {
        if (!version.is_applied()) {
            timely_versions_ += version.from() == DatumGetInt64(version[Header::lsn].value) ? 1 : 0;
            version.set(Header::was_current_from, now_);
        }
    }

    const catalog::Instance& instance_;
    Datum now_ = TimestampTzGetDatum(GetCurrentTimestamp());
    int64 timely_versions_ = 0;
    pg::TableWriter current_;
    VersionLayout current_layout_;
    std::optional<PriorWriter> prior_;
    std::optional<RunWriter> runs_;
};

// Finds out whether a large transaction has changed a key more than once. A version then hides changes, which would
// cost too much to look up.
class HiddenChanges {
public:
    HiddenChanges(ObjectId instance, const Selection& selection, int64 rows)
        : instance_(instance), selection_(selection), has_listed_(rows <= large_commit_rows) {}

    void follow(const Step& step) {
        if (step.is_net && !std::exchange(has_listed_, true)) {
            for (capture::CommitScan commits(instance_, selection_.range, selection_.snapshot); commits.next();) {
                if (commits.row().changes() > large_commit_rows) {
                    large_commits_.insert(commits.row().time());
                }
            }
        }
        exist_ |= step.is_net && large_commits_.contains(step.time);
    }

    bool exist() const { return exist_; }

private:
    ObjectId instance_;
    Selection selection_;
    bool has_listed_;
    Set<TimestampTz> large_commits_;
    bool exist_ = false;
};

void report_missing(const catalog::Instance& instance, int64 rows) {
    const String reason =
        text("{} rows were removed from {} before they were applied", rows, pg::display_name(instance.change_table));
    pg::report(WARNING, ERRCODE_DATA_CORRUPTED, reason,
               {.detail = "The next apply records the difference from the source."});
    catalog::mark_stale(instance.id, reason);
}

int64 write_versions(const catalog::Instance& instance, capture::Range range) {
    const pg::LatestSnapshot snapshot;
    std::optional<StoreWriter> writer;
    const auto is_in_run = [&](const Omission& omission) { return writer->runs().take(omission); };
    ChangeCompleter completer(instance, is_in_run);
    const Selection selection{.snapshot = snapshot, .range = range};
    ChangeReader reader(instance, selection, nullptr, &completer);
    HiddenChanges hidden(instance.id, selection, reader.rows());
    int64 new_versions = 0;
    if (reader.rows() > 0) {
        catalog::Progress progress(instance.id, static_cast<double>(reader.rows()));
        writer.emplace(instance, snapshot, reader.rows());
        const auto follow = [&](const Step& step) {
            writer->runs().follow(step);
            hidden.follow(step);
        };
        const auto close = [&](Version& version, TimestampTz to) { writer->close(version, to); };
        const auto leave_open = [&](Version& version, TupleTableSlot* stored) {
            progress.step();
            writer->leave_open(version, stored);
        };
        const Lsn drift = fold_changes(instance, reader, snapshot, {close, leave_open, follow});
        writer->finish();
        new_versions = writer->timely_versions();
        writer.reset();
        completer.finish();
        if (drift > catalog::require_cursor(instance.id, snapshot).compared_lsn &&
            !catalog::is_stale(instance.id, snapshot)) {
            catalog::mark_stale(instance.id, has_drifted);
        }
    }
    if (reader.missing_rows() > 0) {
        report_missing(instance, reader.missing_rows());
    }
    catalog::Cursor cursor = catalog::read_cursor(instance.id).value_or(catalog::Cursor{});
    const bool all_made_versions = instance.keeps_history() && new_versions == reader.steps() && !hidden.exist();
    cursor.unversioned_lsn = all_made_versions ? std::min(cursor.unversioned_lsn, cursor.lsn) : range.through;
    cursor.lsn = range.through;
    cursor.applied_at = GetCurrentTimestamp();
    catalog::write_cursor(instance.id, cursor);
    return reader.rows();
}

} // namespace

int64 apply_changes(const catalog::Instance& instance, capture::Range range) {
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    Assert(pg::compat::holds_lock(catalog::lock_tag(instance.id), ExclusiveLock));
    Assert(range.after < range.through);
    catalog::hold_tables(instance.id);
    int64 changes = 0;
    write_despite_long_values(instance, [&] { changes = write_versions(instance, range); });
    if (changes > 0) {
        identify_by_key(instance);
    }
    return changes;
}

} // namespace cdc::store
