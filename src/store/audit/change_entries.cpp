#include "store/audit/change_entries.hpp"

#include "store/read/change_reader.hpp"

namespace cdc::store::audit {
namespace {

// Tells from its commit row whether a transaction may have a wanted change, so that the others' pages aren't read.
class WantedCommits {
public:
    explicit WantedCommits(const Wanted& wanted) : instance_(wanted.instance.id), request_(wanted.request) {}

    bool may_have_entries(Lsn lsn, TimestampTz time) {
        if (time < request_.from_time || time > request_.to_time) {
            return false;
        }
        if (!request_.login && !request_.actor) {
            return true;
        }
        const capture::CommitRow row = find(lsn);
        per_commit_.reset();
        const pg::InContext scope(per_commit_);
        const capture::Author author = row.author();
        return (!request_.login || author.login == request_.login) &&
               (!request_.actor || author.actor == request_.actor || contains(row.actors().actors(), *request_.actor));
    }

private:
    // Each pass of the reader asks in the order of the LSNs, so one scan keeps pace with it.
    capture::CommitRow find(Lsn lsn) {
        const pg::InContext scope(memory_);
        if (lsn <= std::exchange(last_asked_, lsn)) {
            commits_.emplace(instance_, capture::Range{.after = lsn - 1}, GetActiveSnapshot());
        }
        while (commits_->next()) {
            if (commits_->row().lsn() == lsn) {
                return commits_->row();
            }
        }
        pg::fail(ERRCODE_INTERNAL_ERROR, "pg_cdc cannot find a commit row that it has seen");
    }

    ObjectId instance_;
    const AuditRequest& request_;
    MemoryContext memory_ = CurrentMemoryContext;
    pg::Scratch per_commit_;
    std::optional<capture::CommitScan> commits_;
    Lsn last_asked_ = last_lsn;
};

Entry entry_of(const Change& change, bool is_last) {
    const Commit& commit = change.commit;
    return {.operation = capture::operation::fired(change.operation),
            .before = {change.before, commit.time},
            .after = {change.after, commit.time, is_last},
            .mask = change.mask,
            .is_compared = change.operation != capture::operation::fired(change.operation),
            .time = commit.time,
            .lsn = commit.lsn,
            .sequence = change.sequence,
            .login = commit.login,
            .actor = commit.actor};
}

} // namespace

// A change that lacks values is left out, as in the feed: the comparison that follows it records the row.
int64 read_change_entries(const Wanted& wanted, capture::Range range, EntryVisitor visit) {
    if (range.after >= range.through || !capture::first_commit(wanted.instance.id, range, GetActiveSnapshot())) {
        return 0;
    }
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    WantedCommits wanted_commits(wanted);
    KeyComparer comparer(wanted.instance);
    const pg::Scratch per_row;
    const auto has_entries = [&](Lsn lsn, TimestampTz time) { return wanted_commits.may_have_entries(lsn, time); };
    const auto is_key = [&](const capture::Image& image) {
        per_row.reset();
        const pg::InContext comparing(per_row);
        return comparer.same(image, wanted.key);
    };
    const CommitFilter commits = has_entries;
    const KeyFilter keys = is_key;
    ChangeReader reader(wanted.instance, {.snapshot = GetActiveSnapshot(), .range = range, .commits = &commits},
                        wanted.key ? &keys : nullptr);
    while (reader.next()) {
        for (const Change& change : reader.changes()) {
            per_row.reset();
            const pg::InContext visiting(per_row);
            if (const Entry entry = entry_of(change, &change == &reader.changes().back());
                !change.lacks_values && wanted.passes(entry)) {
                visit(entry);
            }
        }
    }
    return reader.missing_rows();
}

} // namespace cdc::store::audit
