#include "store/live/shared_rows.hpp"

#include "capture/transaction.hpp"
#include "store/live/foreign_rows.hpp"
#include "store/read/key_hashing.hpp"

namespace cdc::store {
namespace {

// Folding a change takes about as long as hashing this many keys.
constexpr double hashes_per_fold = 500;

} // namespace

std::size_t SharedRows::changes_to_share(const catalog::Instance& instance, Snapshot snapshot) {
    const std::optional<Selection> pending = unapplied_selection(instance, snapshot);
    if (!pending || KeyHash::of_whole_key(instance).columns() == 0) {
        return 0;
    }
    const capture::OpenChanges* own = capture::own_batch(instance.id);
    auto changes = static_cast<std::size_t>(own == nullptr ? 0 : own->changes);
    for (capture::CommitScan commits(instance.id, pending->range, snapshot); commits.next();) {
        CHECK_FOR_INTERRUPTS();
        changes += commits.row().changes();
        if (size_for(changes) / 1024 > static_cast<std::size_t>(work_mem)) {
            return 0;
        }
    }
    const bool is_worth_it =
        static_cast<double>(changes) * hashes_per_fold > pg::estimated_rows(instance.current_table);
    return is_worth_it && size_for(changes) / 1024 <= static_cast<std::size_t>(work_mem) ? changes : 0;
}

std::size_t SharedRows::size_for(std::size_t changes) {
    return sizeof(SharedRows) + sizeof(uint64) * (words_for(changes) + changes);
}

SharedRows::SharedRows(std::size_t changes) : changes_(changes), words_(words_for(changes)) {
    std::fill_n(filter(), words_, 0);
}

void SharedRows::note_keys(const catalog::Instance& instance, Snapshot snapshot) {
    const std::optional<Selection> pending = unapplied_selection(instance, snapshot);
    if (!pending) {
        return;
    }
    const capture::ChangeLayout layout(instance, pg::OpenRelation(instance.change_table, AccessShareLock));
    const KeyHash key = KeyHash::of_whole_key(instance);
    const pg::Scratch per_row;
    scan_changes(instance, layout, *pending, [&](TupleTableSlot* row, const Commit&) {
        per_row.reset();
        const pg::InContext scope(per_row);
        const uint32 hash = key.of(row, layout.values);
        filter()[word_of(hash)] |= bits_of(hash);
    });
}

// There are more rows than changes only if someone has edited a commit row.
void SharedRows::publish(const RowSet& replaced) {
    const std::span<const uint64> rows = replaced.numbers();
    if (State expected = State::empty;
        rows.size() <= changes_ && state_.compare_exchange_strong(expected, State::writing)) {
        std::ranges::copy(rows, filter() + words_);
        replaced_count_ = rows.size();
        state_.store(State::published, std::memory_order_release);
    }
}

} // namespace cdc::store
