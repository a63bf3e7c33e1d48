#include "store/read/key_search.hpp"

#include "pg/memory.hpp"

namespace cdc::store {
namespace {

// Making a reader costs as much as a full read of this many rows. The next two are the rows that a scan passes over,
// and the size of an index that is searched, for the cost of reading one row in full.
constexpr int64 reader_cost = 12;
constexpr int64 scanned_rows_per_cost = 10;
constexpr int64 indexed_rows_per_cost = 100000;

// An update can take two rows.
constexpr std::size_t rows_at_each_end = 2;

} // namespace

void KeySearch::seek_all(const Vector<uint32>& hashes) {
    Assert(use_ == Use::versions_once);
    sought_.assign(hashes.begin(), hashes.end());
    std::sort(sought_.begin(), sought_.end());
    sought_.erase(std::unique(sought_.begin(), sought_.end()), sought_.end());
    has_shared_hash_ = sought_.size() < hashes.size();
}

bool KeySearch::may_find() const {
    if (committed_ == nullptr) {
        return true;
    }
    cost_ += 1 + committed_->size() / indexed_rows_per_cost;
    return own_changes_ > 0 || missing_rows_ > 0 || committed_->has(sought_.front());
}

void KeySearch::index_commits(const capture::ChangeLayout& layout, const Selection& selection) {
    KeyPlaces* places = [&] {
        const pg::InContext scope(memory_);
        return pg::make<KeyPlaces>();
    }();
    const pg::Scratch per_row;
    missing_rows_ = scan_changes(instance_, layout, selection, [&](TupleTableSlot* row, const Commit& commit) {
        per_row.reset();
        const pg::InContext scope(per_row);
        places->add(hash_.of(row, layout.values), commit.lsn, row->tts_tid);
    });
    committed_ = places;
}

// The snapshot has seen these rows, and so keeps them where they are.
void KeySearch::scan_committed(Snapshot snapshot, ChangeVisitor visit) const {
    ChangeFetcher fetcher(instance_, snapshot);
    const pg::Scratch per_commit;
    Commit commit;
    committed_->for_each(sought_.front(), ForwardScanDirection, [&](const KeyPlaces::Place& place) {
        CHECK_FOR_INTERRUPTS();
        if (place.order != commit.lsn) {
            per_commit.reset();
            const pg::InContext scope(per_commit);
            capture::CommitScan commits(instance_.id, {place.order - 1, place.order}, snapshot);
            if (!commits.next()) {
                elog(ERROR, "pg_cdc cannot find a commit row that it has seen");
            }
            commit = commit_in(commits.row());
            ++cost_;
        }
        TupleTableSlot* row = fetcher.fetch(place.row);
        if (row == nullptr) {
            elog(ERROR, "pg_cdc cannot find a change that it has seen");
        }
        visit(row, commit);
        return true;
    });
}

// The rows of a hash that the fetcher's snapshot sees, from one end. The index is asked for each time, since a filter's
// functions may read a live view and have the index made anew.
Vector<ItemPointerData> KeySearch::find_own(const capture::ChangeLayout& layout, ChangeFetcher& fetcher, uint32 hash,
                                            ScanDirection direction, std::size_t most) const {
    const int64 key = capture::own_batch(instance_.id)->tx;
    Vector<ItemPointerData> rows;
    const pg::Scratch per_row;
    OwnPlaces::find(instance_, layout, hash_)->places().for_each(hash, direction, [&](const KeyPlaces::Place& place) {
        CHECK_FOR_INTERRUPTS();
        per_row.reset();
        const pg::InContext scope(per_row);
        if (TupleTableSlot* row = fetcher.fetch(place.row);
            row != nullptr && pg::Row(row).get<int64>(layout.tx) == key &&
            pg::Row(row).get<int32>(layout.sequence) == place.order && hash_.of(row, layout.values) == hash) {
            rows.push_back(place.row);
        }
        return rows.size() < most;
    });
    return rows;
}

// With `passes`, the result may lack the rows between a key's first and last change.
Vector<ItemPointerData> KeySearch::own_rows(const capture::ChangeLayout& layout, ChangeFetcher& fetcher, uint32 hash,
                                            const FunctionRef<bool(TupleTableSlot*)>* passes) {
    if (passes != nullptr) {
        Vector<ItemPointerData> rows = find_own(layout, fetcher, hash, ForwardScanDirection, 2 * rows_at_each_end + 1);
        if (rows.size() <= 2 * rows_at_each_end) {
            return rows;
        }
        const Vector<ItemPointerData> last = find_own(layout, fetcher, hash, BackwardScanDirection, rows_at_each_end);
        rows.resize(rows_at_each_end);
        rows.insert(rows.end(), last.begin(), last.end());
        // The ends may be those of another key with the same hash.
        if (std::ranges::all_of(rows, [&](const ItemPointerData& row) { return (*passes)(fetcher.fetch(row)); })) {
            has_abridged_ = true;
            return rows;
        }
    }
    return find_own(layout, fetcher, hash, ForwardScanDirection, std::numeric_limits<std::size_t>::max());
}

void KeySearch::scan_own(const capture::ChangeLayout& layout, const capture::OpenChanges& batch, Snapshot snapshot,
                         FunctionRef<bool(TupleTableSlot*)> passes, ChangeVisitor visit) {
    const bool seeks_many = std::ssize(sought_) > std::max<int64>(batch.changes / scanned_rows_per_cost, 1);
    const OwnPlaces* own =
        use_ == Use::changes_repeatedly || seeks_many ? nullptr : OwnPlaces::find(instance_, layout, hash_);
    if (own == nullptr) {
        // A parallel worker doesn't know the pages, and reads the whole table.
        cost_ +=
            batch.changes == 0 && committed_ != nullptr ? committed_->size() : batch.changes / scanned_rows_per_cost;
        scan_changes(instance_, layout, {.snapshot = snapshot, .range = {no_lsn, no_lsn}, .with_own_changes = true},
                     visit);
        return;
    }
    const bool may_abridge = use_ == Use::versions_once && !instance_.deferrable_key && !has_shared_hash_ &&
                             std::ranges::all_of(sought_, [&](uint32 hash) { return own->is_orderly(hash); }) &&
                             hash_.columns() == instance_.key_indexes().size();
    ChangeFetcher fetcher(instance_, snapshot);
    const Commit commit = own_commit(batch);
    for (const uint32 hash : sought_) {
        for (const ItemPointerData& row : own_rows(layout, fetcher, hash, may_abridge ? &passes : nullptr)) {
            CHECK_FOR_INTERRUPTS();
            visit(fetcher.fetch(row), commit);
        }
    }
}

int64 KeySearch::scan(const capture::ChangeLayout& layout, const Selection& selection,
                      FunctionRef<bool(TupleTableSlot*)> passes, ChangeVisitor visit) {
    const pg::Scratch per_row;
    const auto visit_if_sought = [&](TupleTableSlot* row, const Commit& commit) {
        per_row.reset();
        const pg::InContext scope(per_row);
        if (std::binary_search(sought_.begin(), sought_.end(), hash_.of(row, layout.values))) {
            ++cost_;
            visit(row, commit);
        }
    };
    Selection committed = selection;
    committed.with_own_changes = false;
    if (use_ == Use::versions_once) {
        missing_rows_ = scan_changes(instance_, layout, committed, visit_if_sought);
    } else {
        if (committed_ == nullptr) {
            index_commits(layout, committed);
        }
        scan_committed(selection.snapshot, visit_if_sought);
    }
    cost_ += reader_cost;
    has_abridged_ = false;
    if (const capture::OpenChanges* batch = selection.with_own_changes ? capture::own_batch(instance_.id) : nullptr) {
        own_changes_ = std::max<int64>(batch->changes, 1);
        scan_own(layout, *batch, selection.snapshot, passes, visit_if_sought);
    }
    return missing_rows_;
}

} // namespace cdc::store
