// The part of Projection that runs for each version: it joins the lookups, and computes the values of the spans.
#include "model/base/column_uses.hpp"
#include "model/input/projection.hpp"
#include "pg/error.hpp"

namespace cdc::model {

// A function may raise any code that it likes, so this lists the classes that speak of the server or the schema.
bool is_data_error(const ErrorData* error) {
    constexpr std::array others{ERRCODE_CONNECTION_EXCEPTION,   ERRCODE_INVALID_TRANSACTION_STATE,
                                ERRCODE_TRANSACTION_ROLLBACK,   ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION,
                                ERRCODE_INSUFFICIENT_RESOURCES, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                ERRCODE_OPERATOR_INTERVENTION,  ERRCODE_SYSTEM_ERROR,
                                ERRCODE_INTERNAL_ERROR};
    return !contains(others, ERRCODE_TO_CATEGORY(error->sqlerrcode));
}

bool Projection::is_unknown(const Value& value) const {
    return std::any_of(value.doubts.flags.begin(), value.doubts.flags.end(),
                       [&](int flag) { return is_true(evaluator_->get(flag)); });
}

std::optional<int> Projection::misfit_at_hand(const Misfits& misfits) const {
    for (const auto& [column, readable] : misfits) {
        if (evaluator_->get(column).isnull && !evaluator_->get(readable).isnull) {
            return column;
        }
    }
    return std::nullopt;
}

void Projection::fail_for_misfit(int position) const {
    pg::fail(ERRCODE_DATA_EXCEPTION,
             text("an old value of column \"{}\" has no form in its present type", scope_.column_at(position).name));
}

Cell Projection::evaluate(const Value& value) const {
    if (value.expression == nullptr) {
        return row_[value.field];
    }
    const std::optional<int> misfit = misfit_at_hand(value.misfits);
    if (misfit && value.for_misfits == nullptr) {
        fail_for_misfit(*misfit);
    }
    return evaluator_->evaluate(misfit ? value.for_misfits : value.expression);
}

void Projection::open(const Extent& extent, OnError on_error) {
    on_error_ = on_error;
    for (Lookup& lookup : lookups_) {
        lookup.open(scope_, positions_, extent, converted_until_);
    }
}

void Projection::project(const Span& version, const pg::Row& row, int first, TimestampTz since, Vector<Span>& spans) {
    evaluator_->reset();
    for (int i = 0; i < static_cast<int>(row_.size()); ++i) {
        row_[i] = {row.datum(first + i), row.is_null(first + i)};
        evaluator_->set(*positions_.nth(i), row_[i]);
    }
    // A link would take the NULL of an erased key for a reference to the ghost.
    if (std::ranges::any_of(erased_in_key_, [&](int flag) { return is_true(evaluator_->get(flag)); })) {
        return;
    }
    for (Lookup& lookup : lookups_) {
        lookup.trim();
    }
    starts_.front() = version.from;
    join(0, version, since, spans);
}

// An event time may be impossible to compute for a row that the filter rejects, which finish() then passes over.
Vector<Span> Projection::matches_of(std::size_t lookup, const Span& span, TimestampTz start) {
    if (!lookups_[lookup].is_as_of()) {
        return lookups_[lookup].matches(*evaluator_, start, span.to);
    }
    Cell time{0, true};
    if (event_time_ && !is_unknown(values_[*event_time_])) {
        const auto compute = [&] { time = evaluate(values_[*event_time_]); };
        if (filter_.expression == nullptr || reads_past(filter_)) {
            compute();
        } else {
            guarded(compute);
        }
    }
    const TimestampTz first_seen = span.values.empty() ? span.from : time_of(span.values.back());
    return lookups_[lookup].matches_as_of(*evaluator_, time.isnull ? first_seen : time_of(time), start, span.to);
}

// Cuts a span wherever the version that a lookup finds changes.
void Projection::join(std::size_t step, Span span, TimestampTz since, Vector<Span>& spans) {
    if (step == lookups_.size()) {
        finish(span, spans);
        return;
    }
    const std::size_t lookup = lookup_order_[step];
    const TimestampTz start = std::max(span.from, since);
    Vector<Span> found;
    span.error = guarded([&] {
        if (const std::optional<int> misfit = misfit_at_hand(lookup_misfits_[lookup])) {
            fail_for_misfit(*misfit);
        }
        found = matches_of(lookup, span, start);
    });
    if (span.error != nullptr) {
        spans.push_back(span);
        return;
    }
    sweep({found.data(), found.size()}, start, span.to, [&](TimestampTz from, TimestampTz to, ActiveSpans active) {
        Span piece = span;
        piece.from = from == start ? span.from : from;
        piece.to = to;
        if (active.size() > 1) {
            piece.error =
                data_error(ERRCODE_CARDINALITY_VIOLATION,
                           text("lookup \"{}\" finds {} rows", input_.tables[lookup + 1].alias, active.size()));
            spans.push_back(piece);
            return;
        }
        lookups_[lookup].load(*evaluator_, active.empty() ? nullptr : active[0]);
        starts_[lookup + 1] = active.empty() ? DT_NOBEGIN : active[0]->from;
        join(step + 1, piece, since, spans);
    });
}

void Projection::finish(Span span, Vector<Span>& spans) const {
    const Cells all = make_cells(span.values.size() + fields_.size());
    const Cells own = all.subspan(span.values.size());
    std::copy(span.values.begin(), span.values.end(), all.begin());
    bool is_kept = true;
    span.values = all;
    for (const int position : originals_changed_) {
        if (is_true(evaluator_->get(position))) {
            span.changed_at = std::max(span.changed_at, starts_[scope_.table_at(position)]);
        }
    }
    // An attribute or a label that is unknown is NULL. Any other value says where the span belongs.
    const auto is_unplaced = [&](const Value& value) {
        return is_unknown(value) && (&value == &filter_ || !can_be_blank(fields_[&value - values_.data()].name));
    };
    if ((unknown_until_ != DT_NOBEGIN || !erased_.empty()) &&
        (is_unplaced(filter_) || std::any_of(values_.begin(), values_.end(), is_unplaced))) {
        span.error = data_error(unknown_value_sqlstate, "the store lacks a value");
        spans.push_back(span);
        return;
    }
    span.error = guarded([&] {
        is_kept = filter_.expression == nullptr || is_true(evaluate(filter_));
        for (std::size_t i = 0; is_kept && i < own.size(); ++i) {
            own[i] = is_unknown(values_[i]) ? Cell{0, true} : fields_[i].copy(evaluate(values_[i]));
        }
    });
    if (is_kept) {
        spans.push_back(span);
    }
}

const ErrorData* Projection::guarded(FunctionRef<void()> body) const {
    if (on_error_ == OnError::raise || !can_fail_) {
        body();
        return nullptr;
    }
    ErrorData* error = pg::attempt(body);
    if (error != nullptr && !is_data_error(error)) {
        ReThrowError(error);
    }
    return error;
}

} // namespace cdc::model
