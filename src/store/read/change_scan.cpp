#include "store/read/change_scan.hpp"

#include "capture/transaction.hpp"
#include "pg/compat.hpp"
#include "pg/memory.hpp"
#include "store/read/page_scan.hpp"

namespace cdc::store {
namespace {

// These bound the memory of a scan. Where the page lists are wrong, as after a restore, each group reads the whole
// table.
constexpr std::size_t transactions_per_group = 20000;
constexpr std::size_t transactions_per_unlisted_group = 500000;

struct Pages {
    BlockNumber first;
    BlockNumber end;
};

NullableDatum copy_text(NullableDatum value) {
    return value.isnull ? value : NullableDatum{PointerGetDatum(PG_DETOAST_DATUM_COPY(value.value)), false};
}

NullableDatum text_datum(const std::optional<String>& value) {
    const pg::Value converted(value);
    return {converted.datum, converted.is_null};
}

const capture::ActorRuns* kept(capture::ActorRuns actors) {
    return actors.empty() ? nullptr : pg::make<capture::ActorRuns>(std::move(actors));
}

// Transactions whose rows are looked for together, so that each page is read once.
class Group {
public:
    void add(int64 tx, const Commit& commit, int64 changes, std::span<const int32> runs) {
        members_.push_back({tx, commit});
        missing_ += changes;
        for (std::size_t i = 0; i + 1 < runs.size(); i += 2) {
            const auto first = static_cast<BlockNumber>(runs[i]);
            const Pages pages{first, first + static_cast<BlockNumber>(runs[i + 1])};
            if (pages_.empty() || pages.first < pages_.back().first || pages.end > pages_.back().end) {
                pages_.push_back(pages);
            }
        }
    }

    std::size_t size() const { return members_.size(); }
    bool has_read_all_pages() const { return has_read_all_pages_; }

    // Reads the listed pages, and all the others if rows are missing or `everywhere`. Returns the number missing.
    int64 scan(Relation table, int tx_position, Snapshot snapshot, bool everywhere, ChangeVisitor visit) {
        std::sort(members_.begin(), members_.end(), [](const Member& a, const Member& b) { return a.tx < b.tx; });
        merge_pages();
        TupleTableSlot* row = table_slot_create(table, nullptr);
        const auto read = [&](Pages pages) {
            scan_pages(table, pages.first, pages.end - 1, snapshot, row, [&] {
                slot_getsomeattrs(row, tx_position + 1);
                if (const Member* member = find(DatumGetInt64(row->tts_values[tx_position])); member != nullptr) {
                    --missing_;
                    visit(row, member->commit);
                }
            });
        };
        std::for_each(pages_.begin(), pages_.end(), read);
        has_read_all_pages_ = missing_ > 0 || everywhere;
        if (has_read_all_pages_) {
            const Vector<Pages> others = other_pages();
            std::for_each(others.begin(), others.end(), read);
        }
        ExecDropSingleTupleTableSlot(row);
        return std::max<int64>(missing_, 0);
    }

private:
    struct Member {
        int64 tx;
        Commit commit;
    };

    const Member* find(int64 tx) {
        if (last_found_ == nullptr || last_found_->tx != tx) {
            const auto found = std::partition_point(members_.begin(), members_.end(),
                                                    [tx](const Member& member) { return member.tx < tx; });
            last_found_ = found != members_.end() && found->tx == tx ? &*found : nullptr;
        }
        return last_found_;
    }

    void merge_pages() {
        std::sort(pages_.begin(), pages_.end(), [](Pages a, Pages b) { return a.first < b.first; });
        Vector<Pages> merged;
        for (const Pages pages : pages_) {
            if (!merged.empty() && pages.first <= merged.back().end) {
                merged.back().end = std::max(merged.back().end, pages.end);
            } else if (pages.first < pages.end) {
                merged.push_back(pages);
            }
        }
        pages_ = std::move(merged);
    }

    Vector<Pages> other_pages() const {
        Vector<Pages> others;
        BlockNumber next = 0;
        for (const Pages pages : pages_) {
            if (next < pages.first) {
                others.push_back({next, pages.first});
            }
            next = pages.end;
        }
        others.push_back({next, MaxBlockNumber});
        return others;
    }

    Vector<Member> members_;
    Vector<Pages> pages_;
    const Member* last_found_ = nullptr;
    int64 missing_ = 0;
    bool has_read_all_pages_ = false;
};

// Adds commits until the group is full, and says whether there may be more.
bool fill(Group& group, std::size_t size, capture::CommitScan& commits, const Selection& selection) {
    while (group.size() < size) {
        if (!commits.next()) {
            return false;
        }
        const capture::CommitRow row = commits.row();
        CHECK_FOR_INTERRUPTS();
        if (row.changes() > 0 && (selection.unseen_by == nullptr || !commits.is_seen_by(selection.unseen_by)) &&
            (selection.commits == nullptr || (*selection.commits)(row.lsn(), row.time()))) {
            group.add(row.tx(), commit_in(row), row.changes(), row.page_runs());
        }
    }
    return true;
}

// An earlier command's snapshot sees only some of this transaction's rows, so their count proves nothing.
void scan_own(Relation table, int tx_position, const capture::OpenChanges& batch, Snapshot snapshot,
              ChangeVisitor visit) {
    Group group;
    group.add(batch.tx, own_commit(batch), 0, {batch.pages.runs().data(), batch.pages.runs().size()});
    group.scan(table, tx_position, snapshot, batch.file != pg::compat::file_number(table), visit);
}

} // namespace

// A change of this transaction that was made without an actor has the present one, as it would at a commit now.
NullableDatum Commit::actor_of(int32 sequence) const {
    if (actors == nullptr) {
        return actor;
    }
    const String& name = actors->at(sequence);
    if (name.empty()) {
        return lsn == last_lsn ? copy_text(actor) : NullableDatum{0, true};
    }
    return {pg::Value(name).datum, false};
}

Commit commit_in(const capture::CommitRow& row) {
    return {row.lsn(), row.time(), copy_text(row.login()), copy_text(row.actor()), kept(row.actors())};
}

Commit own_commit(const capture::TransactionChanges& batch) {
    const capture::Author author = capture::current_author();
    return {last_lsn, GetCurrentStatementStartTimestamp(), text_datum(author.login), text_datum(author.actor),
            batch.actors.empty() ? nullptr : &batch.actors};
}

bool has_commits(ObjectId instance, const Selection& selection) {
    return (selection.with_own_changes && capture::own_batch(instance) != nullptr) ||
           capture::first_commit(instance, selection.range, selection.snapshot);
}

int64 scan_changes(const catalog::Instance& instance, const capture::ChangeLayout& layout, const Selection& selection,
                   ChangeVisitor visit) {
    const pg::OpenRelation table(instance.change_table, AccessShareLock);
    const capture::Range before{selection.range.after, std::min(selection.range.through, selection.skipped.after)};
    const capture::Range after{std::max(selection.range.after, selection.skipped.through), selection.range.through};
    int64 missing = 0;
    std::size_t group_size = transactions_per_group;
    for (const capture::Range range : {before, after}) {
        if (range.after >= range.through) {
            continue;
        }
        capture::CommitScan commits(instance.id, range, selection.snapshot);
        for (bool more = true; more;) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            Group group;
            more = fill(group, group_size, commits, selection);
            missing += group.scan(table, layout.tx, selection.snapshot, false, visit);
            group_size = group.has_read_all_pages() ? transactions_per_unlisted_group : group_size;
        }
    }
    if (const capture::OpenChanges* own = selection.with_own_changes ? capture::own_batch(instance.id) : nullptr) {
        scan_own(table, layout.tx, *own, selection.snapshot, visit);
    }
    return missing;
}

} // namespace cdc::store
