#include "store/read/own_places.hpp"

#include "capture/transaction.hpp"
#include "core/mask.hpp"
#include "pg/compat.hpp"
#include "pg/query_registry.hpp"
#include "store/read/change_scan.hpp"

namespace cdc::store {
namespace {

constexpr int64 fewest_indexed_changes = 64;
constexpr std::size_t rows_sorted_together = 65536;

struct KeptPlaces {
    ObjectId instance;
    MemoryContext memory;
    OwnPlaces places;
};

pg::QueryRegistry<KeptPlaces> kept_places;

} // namespace

const OwnPlaces* OwnPlaces::find(const catalog::Instance& instance, const capture::ChangeLayout& layout,
                                 const KeyHash& hash) {
    const capture::OpenChanges* batch = capture::own_batch(instance.id);
    if (batch == nullptr || batch->changes < fewest_indexed_changes ||
        batch->file != pg::compat::file_number(pg::OpenRelation(instance.change_table, AccessShareLock))) {
        return nullptr;
    }
    // Until the batch has a list again, its indexes count as behind. So an error on the way has them made anew.
    const std::optional<Vector<ItemPointerData>> new_rows = std::exchange(batch->new_rows, std::nullopt);
    const auto is_behind = [&](const KeptPlaces& kept) {
        return kept.instance == instance.id && (!new_rows || kept.places.instance_ != &instance);
    };
    while (const KeptPlaces* kept = kept_places.find(is_behind)) {
        MemoryContextDelete(kept->memory);
    }
    OwnPlaces* found = nullptr;
    kept_places.for_each([&](KeptPlaces& kept) {
        if (kept.instance == instance.id) {
            kept.places.add_new(layout, *new_rows);
            found = kept.places.hash_ == hash ? &kept.places : found;
        }
    });
    if (found == nullptr) {
        {
            const pg::InContext scope(pg::create_context(TopTransactionContext));
            auto* kept =
                new (palloc(sizeof(KeptPlaces))) KeptPlaces{instance.id, CurrentMemoryContext, {instance, hash}};
            kept_places.add(kept);
            found = &kept->places;
        }
        found->add_all(layout);
    }
    const pg::InContext scope(TopTransactionContext);
    batch->new_rows.emplace();
    return found;
}

void OwnPlaces::note(TupleTableSlot* row, const capture::ChangeLayout& layout) {
    const pg::Row values(row);
    const uint32 hash = hash_.of(row, layout.values);
    const auto updates_dropped = [&](const catalog::StoredColumn& column) {
        return column.dropped && !values.is_null(layout.mask) &&
               mask::test(pg::bytes_of(values.datum(layout.mask)), column.ordinal);
    };
    if ((DatumGetInt16(values.datum(layout.flags)) & capture::flag::may_be_late) != 0 ||
        std::ranges::any_of(instance_->columns, updates_dropped)) {
        disorderly_.set(hash % disorderly_.size());
    }
    noted_.push_back({values.get<int32>(layout.sequence), hash, row->tts_tid});
}

// A row is noted twice if it has taken the place of one that was rolled back.
void OwnPlaces::add_noted() {
    std::sort(noted_.begin(), noted_.end(), [](const Found& a, const Found& b) { return a.sequence < b.sequence; });
    for (int32 previous = 0; const Found& found : noted_) {
        if (std::exchange(previous, found.sequence) == found.sequence) {
            continue;
        }
        if (found.sequence < last_sequence_) {
            disorderly_.set(found.hash % disorderly_.size());
        }
        last_sequence_ = std::max(last_sequence_, found.sequence);
        places_.add(found.hash, found.sequence, found.row);
    }
    noted_.clear();
}

void OwnPlaces::add_all(const capture::ChangeLayout& layout) {
    const pg::Scratch per_row;
    scan_changes(*instance_, layout, {.snapshot = SnapshotSelf, .range = {no_lsn, no_lsn}, .with_own_changes = true},
                 [&](TupleTableSlot* row, const Commit&) {
                     per_row.reset();
                     const pg::InContext scope(per_row);
                     note(row, layout);
                     if (noted_.size() == rows_sorted_together) {
                         add_noted();
                     }
                 });
    add_noted();
}

void OwnPlaces::add_new(const capture::ChangeLayout& layout, const Vector<ItemPointerData>& rows) {
    const int64 key = capture::own_batch(instance_->id)->tx;
    ChangeFetcher fetcher(*instance_, SnapshotSelf);
    const pg::Scratch per_row;
    for (const ItemPointerData& place : rows) {
        per_row.reset();
        const pg::InContext scope(per_row);
        if (TupleTableSlot* row = fetcher.fetch(place); row != nullptr && pg::Row(row).get<int64>(layout.tx) == key) {
            note(row, layout);
        }
    }
    add_noted();
}

} // namespace cdc::store
