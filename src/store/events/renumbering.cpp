#include "store/events/renumbering.hpp"

#include <bit>

#include "store/read/change_reader.hpp"

namespace cdc::store::events {
namespace {

// Tells the keys that were added more than once, and a few others. It takes at most 32 MB.
class RepeatedKeys {
public:
    explicit RepeatedKeys(int64 rows)
        : words_(std::bit_ceil(static_cast<std::size_t>(std::clamp<int64>(rows, 1, most_words)))), seen_(words_, 0),
          repeated_(words_, 0) {}

    void add(uint32 hash) {
        uint32& word = seen_[word_of(hash)];
        if ((word & bits_of(hash)) == bits_of(hash)) {
            repeated_[word_of(hash)] |= bits_of(hash);
            is_empty_ = false;
        }
        word |= bits_of(hash);
    }

    bool may_have(uint32 hash) const { return (repeated_[word_of(hash)] & bits_of(hash)) == bits_of(hash); }
    bool is_empty() const { return is_empty_; }

private:
    static constexpr int64 most_words = int64{1} << 22U;

    std::size_t word_of(uint32 hash) const { return hash & (words_ - 1); }
    static uint32 bits_of(uint32 hash) { return (1U << (hash >> 27U)) | (1U << ((hash >> 22U) & 31U)); }

    std::size_t words_;
    Vector<uint32> seen_;
    Vector<uint32> repeated_;
    bool is_empty_ = true;
};

} // namespace

// Only a key that has several changes can have any of them moved.
Moves find_moves(const catalog::Instance& instance, const capture::ChangeLayout& layout, const Part& part) {
    const Selection selection{.snapshot = GetActiveSnapshot(), .range = part.range()};
    const KeyHash hash = KeyHash::of_whole_key(instance);
    const pg::Scratch per_row;
    const auto hash_of = [&](TupleTableSlot* row) {
        per_row.reset();
        const pg::InContext scope(per_row);
        return hash.of(row, layout.values);
    };
    const auto number_of = [&](TupleTableSlot* row) {
        slot_getsomeattrs(row, std::max(layout.sequence, layout.operation) + 1);
        const char operation = DatumGetChar(row->tts_values[layout.operation]);
        return operation == capture::operation::before
                   ? 0
                   : stored_number(DatumGetInt32(row->tts_values[layout.sequence]), operation);
    };
    RepeatedKeys repeated(part.rows);
    scan_changes(instance, layout, selection, [&](TupleTableSlot* row, const Commit&) {
        if (number_of(row) != 0) {
            repeated.add(hash_of(row));
        }
    });
    if (repeated.is_empty()) {
        return {};
    }
    Vector<int32> given;
    const auto give = [&](ChangeVisitor visit) {
        scan_changes(instance, layout, selection, [&](TupleTableSlot* row, const Commit& commit) {
            if (repeated.may_have(hash_of(row))) {
                given.push_back(number_of(row));
                visit(row, commit);
            }
        });
    };
    Vector<int32> kept{0};
    Vector<std::pair<int32, int32>> moves;
    for (ChangeReader reader(instance, selection, give, ChangeReader::Order::chained); reader.next();) {
        for (const Change& change : reader.changes()) {
            kept.push_back(stored_number(change.stored_sequence, change.operation));
            if (change.sequence != change.stored_sequence) {
                moves.emplace_back(kept.back(), change.sequence);
            }
        }
    }
    std::sort(kept.begin(), kept.end());
    for (const int32 number : given) {
        if (!std::binary_search(kept.begin(), kept.end(), number)) {
            moves.emplace_back(number, 0);
        }
    }
    return {moves.begin(), moves.end()};
}

} // namespace cdc::store::events
