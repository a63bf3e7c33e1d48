// Finding the change rows of the keys that have one hash, or one of a list, without reading all the others each time.
#pragma once

#include "capture/transaction.hpp"
#include "store/read/change_scan.hpp"
#include "store/read/own_places.hpp"

namespace cdc::store {

class KeySearch {
public:
    enum class Use {
        // A query wants the versions of the keys that begin with given values, and a filter passes only those. Of this
        // transaction's changes to a whole key, the search may leave out those between the first and the last.
        versions_once,
        // A query wants the versions, or the changes, of key after key. Its first search indexes the committed changes.
        versions_repeatedly,
        changes_repeatedly,
    };

    // It allocates in the current memory context. `instance` is a cached one.
    KeySearch(const catalog::Instance& instance, const KeyHash& hash, Use use)
        : instance_(instance), hash_(hash), use_(use) {}

    void seek(uint32 hash) { sought_.assign(1, hash); }

    // For Use::versions_once: the hash of each value that the filter passes.
    void seek_all(const Vector<uint32>& hashes);

    // False if scan() would visit nothing.
    bool may_find() const;

    // As scan_changes(), but only the rows that are sought. `passes` is the filter that `visit` will apply. Each call
    // gives the same selection.
    int64 scan(const capture::ChangeLayout& layout, const Selection& selection,
               FunctionRef<bool(TupleTableSlot*)> passes, ChangeVisitor visit);

    // Whether the last scan left out changes. Those of this transaction that it gave are then in their true order.
    bool has_abridged() const { return has_abridged_; }

    // Whether the searches so far have cost about as much as reading every key once.
    bool has_cost_a_full_read() const { return committed_ != nullptr && cost_ > committed_->size() + own_changes_; }

private:
    void index_commits(const capture::ChangeLayout& layout, const Selection& selection);
    void scan_committed(Snapshot snapshot, ChangeVisitor visit) const;
    Vector<ItemPointerData> find_own(const capture::ChangeLayout& layout, ChangeFetcher& fetcher, uint32 hash,
                                     ScanDirection direction, std::size_t most) const;
    Vector<ItemPointerData> own_rows(const capture::ChangeLayout& layout, ChangeFetcher& fetcher, uint32 hash,
                                     const FunctionRef<bool(TupleTableSlot*)>* passes);
    void scan_own(const capture::ChangeLayout& layout, const capture::OpenChanges& batch, Snapshot snapshot,
                  FunctionRef<bool(TupleTableSlot*)> passes, ChangeVisitor visit);

    const catalog::Instance& instance_;
    const KeyHash& hash_;
    Use use_;
    MemoryContext memory_ = CurrentMemoryContext;
    Vector<uint32> sought_;          // in order, each once
    bool has_shared_hash_ = false;   // two of the sought values have one hash
    KeyPlaces* committed_ = nullptr; // the order of a place is its row's LSN
    int64 missing_rows_ = 0;
    int64 own_changes_ = 0;
    mutable int64 cost_ = 0; // in rows of a full read
    bool has_abridged_ = false;
};

} // namespace cdc::store
