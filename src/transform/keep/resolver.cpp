#include "transform/keep/resolver.hpp"

#include "pg/memory.hpp"
#include "transform/keep/replay.hpp"
#include "transform/keep/side_tables.hpp"

namespace cdc::transform {
namespace {

// What a key has at an instant.
struct State {
    KeyRow row = {};
    std::optional<Problem> problem = {};

    static State of(int64 rows, const KeyRow& one) {
        return rows > 1 ? State{.problem = Problem{{}, rows}} : State{.row = rows == 1 ? one : std::nullopt};
    }
};

// All the rows that a key has at an instant.
class WholeRows {
public:
    void add(const ResultShape& shape, const pg::Row& row, const std::optional<String>& failure) {
        if (failure && (failure_.empty() || *failure < failure_)) {
            failure_.assign(failure->begin(), failure->end());
        }
        if (++rows_ == 1) {
            const pg::InContext lasting(memory_);
            first_ = shape.copy_of(row);
        }
    }

    State state() const { return failure_.empty() ? State::of(rows_, first_) : State{.problem = Problem{failure_, 0}}; }

private:
    MemoryContext memory_ = CurrentMemoryContext;
    int64 rows_ = 0;
    KeyRow first_;
    String failure_;
};

// The rows that a key has lost and gained at an instant, less those that it has both lost and gained.
class NetRows {
public:
    void add(const ResultShape& shape, const pg::Row& row, bool is_new) {
        gain_ += is_new ? 1 : -1;
        if (has_overflowed_) {
            return;
        }
        const Cells cells = shape.copy_of(row);
        Vector<Cells>& opposite = is_new ? lost_ : gained_;
        const auto twin = std::ranges::find_if(opposite, [&](Cells other) { return shape.same(other, cells); });
        if (twin != opposite.end()) {
            opposite.erase(twin);
        } else {
            (is_new ? gained_ : lost_).push_back(cells);
            has_overflowed_ = gained_.size() + lost_.size() > most_rows;
        }
    }

    // Nothing if counting doesn't tell.
    std::optional<State> applied_to(const State& before) const {
        if (before.problem && before.problem->rows == 0) {
            return std::nullopt;
        }
        const int64 had = before.problem ? before.problem->rows : before.row ? 1 : 0;
        if (had + gain_ < 0 || (!has_overflowed_ && std::ssize(lost_) > had)) {
            return std::nullopt;
        }
        if (had + gain_ != 1) {
            return State::of(had + gain_, std::nullopt);
        }
        if (has_overflowed_ || (before.problem && gained_.empty())) {
            return std::nullopt;
        }
        return State{.row = gained_.empty() ? before.row : gained_.front()};
    }

private:
    static constexpr std::size_t most_rows = 32;

    int64 gain_ = 0;
    Vector<Cells> lost_;
    Vector<Cells> gained_;
    bool has_overflowed_ = false;
};

class Resolver {
public:
    Resolver(ObjectId transform, const ResolvedQuery& query, const Events& events, BadKeys& bad_keys, KeyWriter& writer)
        : transform_(transform), query_(query), shape_(events.shape()), listings_(events.listings()), events_(events),
          bad_keys_(bad_keys), writer_(writer) {}

    void run() {
        const pg::Scratch per_key;
        while (!events_.at_end()) {
            per_key.reset();
            const pg::InContext scope(per_key);
            resolve_key();
        }
    }

private:
    bool has_event() const { return !events_.at_end() && shape_.has_key(events_.get().row, key_); }

    void resolve_key() {
        key_ = shape_.copy_key_of(events_.get().row);
        State state{writer_.begin_key(key_), bad_keys_.take(key_)};
        std::optional<TimestampTz> bad_since; // while that has yet to be logged
        const auto* listing = listings_.data();
        const auto* const last_listing = listing + listings_.size();
        while (has_event() && events_.get().kind == EventKind::known) {
            events_.advance();
        }
        // The state of one instant lives in one context while that of the next is made in the other.
        for (std::size_t turn = 0; has_event() || listing != last_listing; turn = 1 - turn) {
            const TimestampTz time =
                std::min(has_event() ? events_.get().time : DT_NOEND, listing != last_listing ? *listing : DT_NOEND);
            const bool is_listing = listing != last_listing && *listing == time;
            listing += is_listing ? 1 : 0;
            std::optional<State> next;
            {
                per_instant_[turn].reset();
                const pg::InContext scope(per_instant_[turn]);
                next.emplace(state_at(time, is_listing, state));
                if (next->row && shape_.is_too_long(key_)) {
                    next->problem = Problem{text("it is longer than {} bytes", ResultShape::most_key_bytes), 0};
                }
                if (next->problem) {
                    next->row = state.row;
                } else if (!shape_.same(state.row, next->row)) {
                    writer_.change(time, state.row, next->row);
                }
                if (next->row && state.row && next->row->data() == state.row->data()) {
                    next->row = shape_.copy_of(*state.row);
                }
                if (!state.problem || !next->problem || state.problem->failure != next->problem->failure) {
                    if (bad_since) {
                        bad_keys_.log(key_, *state.problem, *bad_since, false);
                    }
                    bad_since = next->problem ? std::optional(time) : std::nullopt;
                }
            }
            state.row = next->row;
            state.problem.reset();
            if (next->problem) {
                state.problem = Problem{String(next->problem->failure.view()), next->problem->rows};
            }
        }
        if (state.problem) {
            bad_keys_.set(key_, *state.problem);
            if (bad_since) {
                bad_keys_.log(key_, *state.problem, *bad_since, true);
            }
        }
        writer_.end_key(state.row);
    }

    State state_at(TimestampTz time, bool is_whole, const State& before) {
        WholeRows whole;
        NetRows net;
        bool is_unsure = false;
        for (; has_event() && events_.get().time == time; events_.advance()) {
            const Event event = events_.get();
            is_whole |= event.kind == EventKind::listed || event.kind == EventKind::gone;
            is_unsure |= event.kind == EventKind::unsure;
            if (event.kind == EventKind::listed) {
                whole.add(shape_, event.row, event.failure);
            } else if (event.kind == EventKind::old_row || event.kind == EventKind::new_row) {
                net.add(shape_, event.row, event.kind == EventKind::new_row);
            }
        }
        if (is_whole) {
            return whole.state();
        }
        const std::optional<State> counted = is_unsure ? std::nullopt : net.applied_to(before);
        return counted ? *counted : ask(time);
    }

    State ask(TimestampTz time) {
        if (!evaluation_) {
            const pg::InContext lasting(memory_);
            evaluation_.emplace(query_, totals_tables(transform_));
        }
        WholeRows whole;
        const int failure_at = shape_.width() + 2;
        const ErrorData* error = try_evaluating([&] {
            evaluation_->rows_of_key(
                key_, time, [&](const pg::Row& row) { whole.add(shape_, row, row.optional<String>(failure_at)); });
        });
        return error == nullptr ? whole.state() : State{.problem = Problem{error->message, 0}};
    }

    ObjectId transform_;
    const ResolvedQuery& query_;
    const ResultShape& shape_;
    const Vector<TimestampTz>& listings_;
    SortedEvents events_;
    BadKeys& bad_keys_;
    KeyWriter& writer_;
    MemoryContext memory_ = CurrentMemoryContext;
    std::array<pg::Scratch, 2> per_instant_;
    std::optional<Evaluation> evaluation_;
    Cells key_;
};

} // namespace

void resolve_keys(ObjectId transform, const ResolvedQuery& query, const Events& events, BadKeys& bad_keys,
                  KeyWriter& writer) {
    Resolver(transform, query, events, bad_keys, writer).run();
}

} // namespace cdc::transform
