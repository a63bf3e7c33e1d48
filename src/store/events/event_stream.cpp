#include "store/events/event_stream.hpp"

#include "pg/error.hpp"

namespace cdc::store::events {
namespace {

// This bounds the memory of a page of any size.
constexpr int64 most_batch_rows = 2000;

NullableDatum copy_text(NullableDatum value) {
    return value.isnull ? value : NullableDatum{datumCopy(value.value, false, -1), false};
}

bool is_large(const Transaction& transaction) {
    return transaction.round > 0 || transaction.rows() >= TransactionIndex::fewest_rows;
}

} // namespace

Event Event::copy() const {
    Event result = *this;
    result.login = copy_text(login);
    result.actor = copy_text(actor);
    result.before = before ? before.copy(*instance) : before;
    result.after = after ? after.copy(*instance) : after;
    return result;
}

EventStream::EventStream(ObjectId consumer, const Vector<ObjectId>& sources, Lsn cursor, const EventPlace& after,
                         Lsn through)
    : consumer_(consumer), after_(after), transactions_(consumer, sources, cursor, after, through) {}

// A change that lacks values is left out, as in the feed: the comparison that follows it records the row.
void EventStream::add(const catalog::Instance& instance, const Change& change, EventPlace place, bool is_keys_last) {
    place.source = instance.id;
    place.half = change.after ? 1 : 0;
    if (place > after_ && !change.lacks_values) {
        const Commit& commit = change.commit;
        const pg::InContext scope(batch_memory_);
        batch_.push_back(
            Event{place, &instance, commit.time, commit.login, commit.actor, change.before, change.after, is_keys_last}
                .copy());
    }
}

void EventStream::read_whole_transactions(int64 wanted) {
    capture::Range range{transactions_.front()->lsn - 1, no_lsn};
    Set<ObjectId> sources;
    for (; wanted > 0 && transactions_.front() != nullptr && !is_large(*transactions_.front()); transactions_.pop()) {
        range.through = transactions_.front()->lsn;
        for (const Part& part : transactions_.front()->parts) {
            sources.insert(part.source);
            wanted -= range.through == after_.lsn ? 0 : part.rows;
        }
    }
    for (const ObjectId source : sources) {
        const catalog::Instance& instance = instances_.of(source);
        const capture::Range own{std::max(range.after, instance.start_lsn), range.through};
        ChangeReader reader(instance, {.snapshot = GetActiveSnapshot(), .range = own});
        check_missing_rows(instance, reader.missing_rows());
        while (reader.next()) {
            for (const Change& change : reader.changes()) {
                add(instance, change, {.lsn = change.commit.lsn, .sequence = change.sequence},
                    &change == &reader.changes().back());
            }
        }
    }
}

bool EventStream::read_slice(const Slice& slice) {
    const Transaction& transaction = *transactions_.front();
    const catalog::Instance& instance = instances_.of(slice.part.source);
    bool is_whole = false;
    const auto give = [&](ChangeVisitor visit) { is_whole = slice.scan(instance, visit); };
    ChangeReader reader(instance, {.snapshot = GetActiveSnapshot(), .range = slice.part.range()}, give,
                        ChangeReader::Order::stored);
    while (is_whole && reader.next()) {
        for (const Change& change : reader.changes()) {
            if (const int32 number = slice.event_number(change.sequence, change.operation); number > 0) {
                add(instance, change, {transaction.lsn, transaction.round, number}, transaction.round > 0);
            }
        }
    }
    return is_whole;
}

void EventStream::read_chunks(int64 wanted) {
    if (!is_in_transaction_) {
        const pg::InContext scope(memory_);
        index_.emplace(consumer_, *transactions_.front(), instances_);
        const bool is_begun = transactions_.front()->end().shares_transaction(after_);
        next_chunk_ = is_begun ? TransactionIndex::chunk_of(after_.sequence) : 0;
        wanted += is_begun ? after_.sequence - TransactionIndex::start_of(next_chunk_) : 0;
    }
    Vector<Slice> slices;
    const auto read = [&] {
        batch_.clear();
        slices = index_->slices(next_chunk_, wanted);
        return std::ranges::all_of(slices, [&](const Slice& slice) { return read_slice(slice); });
    };
    if (!read()) {
        index_->rebuild();
        if (!read()) {
            pg::fail(ERRCODE_INTERNAL_ERROR, "pg_cdc cannot find change rows that it has seen");
        }
    }
    is_in_transaction_ = !slices.empty();
    if (is_in_transaction_) {
        next_chunk_ = slices.front().last_chunk + 1;
    } else {
        transactions_.pop();
    }
}

bool EventStream::next(int64 wanted) {
    batch_.clear();
    batch_memory_.reset();
    if (transactions_.front() == nullptr) {
        return false;
    }
    const pg::InContext scope(batch_memory_);
    wanted = std::clamp<int64>(wanted, 1, most_batch_rows);
    if (is_large(*transactions_.front())) {
        read_chunks(wanted);
    } else {
        read_whole_transactions(wanted);
    }
    std::sort(batch_.begin(), batch_.end(), [](const Event& a, const Event& b) { return a.place < b.place; });
    return true;
}

} // namespace cdc::store::events
