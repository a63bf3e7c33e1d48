#include "transform/keep/replay.hpp"

#include "model/input/projection.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::transform {
namespace {

// Each row of a period in which an expression has failed costs a query, so a period with more than these is halved.
constexpr int64 most_unsure_rows = 2000;

} // namespace

Sql change_instants(const ResolvedQuery& query, Period period) {
    Vector<Sql> parts{"SELECT NULL::timestamptz AS hdr__time WHERE false"};
    for (const Input* input : query.inputs) {
        if (const std::optional<Sql> changes = input->changes(period)) {
            parts.push_back("SELECT hdr__time FROM (" + *changes + ") c");
        }
    }
    return join(parts, " UNION ");
}

ErrorData* try_evaluating(FunctionRef<void()> evaluate) {
    ErrorData* error = pg::attempt(evaluate);
    if (error != nullptr && !model::is_data_error(error)) {
        ReThrowError(error);
    }
    return error;
}

Replay::Replay(const ResolvedQuery& query, Vector<Oid> totals, Events& events)
    : query_(query), totals_(std::move(totals)), events_(events) {}

void Replay::start(TimestampTz instant) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const ErrorData* error = try_evaluating([&] {
        Evaluation evaluation(query_, totals_);
        events_.add_listing(evaluation.start(instant), instant);
    });
    error == nullptr ? events_.note_good_instant() : events_.note_bad_instant(instant, error);
}

bool Replay::try_advance(Period period) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    return try_evaluating([&] {
               Evaluation evaluation(query_, totals_);
               const ResultRows changes = evaluation.advance(period);
               if (changes.met_failure && changes.rows->size() > most_unsure_rows) {
                   pg::fail(ERRCODE_DATA_EXCEPTION, "an expression has failed among many changes");
               }
               events_.add_changes(changes);
           }) == nullptr;
}

// One instant with many unsure rows is cheaper to list whole than to ask about.
void Replay::advance_by_parts(TimestampTz after, std::span<const TimestampTz> instants) {
    while (!instants.empty() && !events_.failure().empty()) {
        after = instants.front();
        instants = instants.subspan(1);
        start(after);
    }
    if (instants.empty() || try_advance({after, instants.back()})) {
        return;
    }
    if (instants.size() == 1) {
        start(instants.front());
        return;
    }
    const std::size_t half = instants.size() / 2;
    advance_by_parts(after, instants.first(half));
    advance_by_parts(instants[half - 1], instants.subspan(half));
}

void Replay::advance(Period period) {
    if (period.after >= period.through || (events_.failure().empty() && try_advance(period))) {
        return;
    }
    Vector<TimestampTz> instants;
    pg::for_each_row(change_instants(query_, period) + " ORDER BY 1", {}, {.see = pg::See::active},
                     [&](const pg::Row& row) { instants.push_back(row.get<int64>(0)); });
    advance_by_parts(period.after, {instants.data(), instants.size()});
}

} // namespace cdc::transform
