#include "transform/keep/keeper.hpp"

#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/progress.hpp"
#include "catalog/relations.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"
#include "store/derived/derived_store.hpp"
#include "store/derived/derived_writer.hpp"
#include "transform/keep/keep.hpp"
#include "transform/keep/multiples.hpp"
#include "transform/keep/readers.hpp"
#include "transform/keep/replay.hpp"

namespace cdc::transform {
namespace {

// Of a first fill, or of one apply. A transform that has been running may have many more to restate.
constexpr int64 most_multiples = 100000;
constexpr int64 most_multiples_restated = 100 * most_multiples;

constexpr int64 rows_worth_analyzing = 1000;

// Goes on from the rows of the table, and writes each change to the store if there is one.
class IncrementalWriter final : public KeyWriter {
public:
    IncrementalWriter(const ResultShape& shape, ResultTable& table, store::DerivedWriter* store,
                      const InstantLsns& lsns)
        : table_(table), store_(store), lsns_(lsns) {
        if (store != nullptr) {
            columns_.emplace(store->instance(), shape);
        }
    }

    KeyRow begin_key(Cells key) override { return table_.find(key); }

    void change(TimestampTz time, const KeyRow& before, const KeyRow& after) override {
        if (columns_) {
            store_->add(columns_->image_of(before), columns_->image_of(after), lsns_.of(time), time);
        }
    }

    void end_key(const KeyRow& last) override { table_.set(last); }

private:
    ResultTable& table_;
    store::DerivedWriter* store_;
    const InstantLsns& lsns_;
    std::optional<StoreColumns> columns_;
};

// Goes on from the store's versions before the first instant.
class RestatingWriter final : public KeyWriter {
public:
    RestatingWriter(ResultTable& table, HistoryRewriter& history, catalog::Progress& shown,
                    FunctionRef<void(const RewrittenKey&)> report)
        : table_(table), history_(history), shown_(shown), report_(report) {}

    KeyRow begin_key(Cells key) override {
        table_.find(key);
        return history_.begin_key(key);
    }

    void change(TimestampTz time, const KeyRow& before, const KeyRow& after) override {
        history_.change(time, before, after);
        shown_.step();
    }

    void end_key(const KeyRow& last) override {
        table_.set(last);
        if (const std::optional<RewrittenKey> rewritten = history_.end_key(last)) {
            report_(*rewritten);
        }
    }

private:
    ResultTable& table_;
    HistoryRewriter& history_;
    catalog::Progress& shown_;
    FunctionRef<void(const RewrittenKey&)> report_;
};

// Brings the active snapshot past what this transaction has written.
void see_own_writes() {
    CommandCounterIncrement();
    UpdateActiveSnapshotCommandId();
}

} // namespace

Keeper::Keeper(const catalog::Object& transform)
    : transform_(catalog::get_object(transform.id)), definition_(Definition::of(transform_)),
      query_(resolve(definition_, transform.id)), shape_(query_),
      table_(catalog::find_relation(transform.id, catalog::role::table)), store_(catalog::store_of(transform.id)),
      before_(read_progress(transform.id)), progress_(before_.value_or(Progress{})) {
    query_.pin_settings(settings_);
}

TimestampTz Keeper::first_instant() const {
    const TimestampTz first = query_.history_from();
    if (first == DT_NOEND) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "an input has yet to read the values of one of its columns",
                 {.hint = "cdc.status says what the inputs wait for."});
    }
    return first == DT_NOBEGIN ? progress_.first : first;
}

// Whether an input has gained a change at or before the instant from which the result holds.
bool Keeper::has_late_change(const Reach& reach, Lsn known) const {
    const auto is_late = [&](const Input* input) {
        return input->object.is_model() && input->changed_from(known).value_or(DT_NOEND) <= progress_.since;
    };
    return reach.first_new <= progress_.since || std::ranges::any_of(query_.inputs, is_late);
}

// The past is restated only as far as it was applied, so that what follows reaches the store's readers as changes.
model::Outcome Keeper::apply(std::optional<Lsn> from, Lsn through) {
    const Lsn known = from.value_or(no_lsn);
    const std::optional<catalog::Cursor> stored = store_ == 0 ? std::nullopt : catalog::read_cursor(store_);
    bool restates =
        !from || !before_ || progress_.is_outdated || progress_.basis != query_.basis || (store_ != 0 && !stored);
    const TimestampTz first = restates ? first_instant() : DT_NOBEGIN;
    const TimestampTz at_least =
        std::max({progress_.instant, first, through == no_lsn ? GetCurrentTimestamp() : no_lsn});
    const Reach reach = find_reach(transform_.id, restates ? no_lsn : progress_.read_through,
                                   stored ? std::max(known, stored->lsn) : known, through, at_least);
    restates = restates || has_late_change(reach, known);
    const Lsn position = stored ? std::max(known, stored->lsn) : known;
    if (restates) {
        see_own_writes();
        const bool goes_on = stored && before_ && position < through;
        restate(goes_on ? std::max(progress_.instant, first_instant()) : reach.instant, goes_on ? position : through);
    }
    if (!restates || progress_.instant < reach.instant) {
        advance(reach, position, through);
    } else {
        progress_.is_holding_back = reach.held_from != DT_NOEND;
        progress_.read_through = reach.read_through;
        if (store_ != 0) {
            store::DerivedWriter(store_).finish(through, next_instant());
        }
    }
    if (!definition_.every) {
        progress_.since = std::max(progress_.since, std::min(reach.last_commit, progress_.instant));
    }
    query_.mark_read();
    write_progress(transform_.id, progress_);
    save_state();
    outcome_.problem = !progress_.failure.empty() ? text("the query fails: {}", progress_.failure)
                       : progress_.bad_keys > 0   ? summarize_bad_keys(bad_keys_table(transform_.id))
                                                  : String();
    return outcome_;
}

void Keeper::prepare_tables() {
    if (before_ && progress_.basis != query_.basis && !progress_.is_redefined) {
        remake_side_tables(transform_, definition_, query_);
        progress_.is_redefined = true;
    }
    delete_rows(bad_keys_table(transform_.id));
    progress_.bad_keys = 0;

    if (!is_empty(table_)) {
        index_result(table_, shape_);
    }
    see_own_writes();
    progress_.rows = pg::query(Sql("SELECT count(*) FROM ONLY ") + pg::name_of(table_), {},
                               {.see = pg::See::active, .as_table_owner = true})
                         .front()
                         .get<int64>(0);
}

void Keeper::evaluate_past(Events& events, TimestampTz first, TimestampTz last) {
    if (!definition_.every) {
        Replay replay(query_, totals_tables(transform_.id), events);
        replay.start(store_ == 0 ? last : first);
        replay.advance({store_ == 0 ? last : first, last});
        return;
    }
    const int64 step = pg::microseconds_of(*definition_.every);
    const TimestampTz after = store_ == 0 ? std::max(first - 1, last - 2 * step - USECS_PER_HOUR) : first - 1;
    if ((last - after) / step > (before_ && !progress_.is_redefined ? most_multiples_restated : most_multiples) &&
        store_ != 0) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("{} would be evaluated at more than {} instants", transform_.display(), most_multiples),
                 {.hint = "Declare it with a longer interval in every, or with history => false."});
    }
    progress_.since = DT_NOBEGIN;
    evaluate_period(events, {store_ == 0 && step < USECS_PER_SEC ? std::max(after, last - 2 * step) : after, last});
}

void Keeper::evaluate_period(Events& events, Period period) {
    if (!definition_.every) {
        Replay(query_, totals_tables(transform_.id), events).advance(period);
        return;
    }
    Multiples multiples = multiples_in(query_, *definition_.every, period);
    next_multiple_ = multiples.next;
    if (multiples.instants.empty()) {
        return;
    }
    const TimestampTz since = std::exchange(progress_.since, multiples.instants.back());
    Vector<TimestampTz> instants = std::move(multiples.instants);
    if (store_ == 0 && since == DT_NOBEGIN) {
        instants = {instants.back()};
    } else if (!reads_instant(definition_)) {
        const TimestampTz earliest = instants.front();
        instants = with_changes(query_, since == DT_NOBEGIN ? earliest : since, instants);
        if (since == DT_NOBEGIN) {
            instants.insert(instants.begin(), earliest);
        }
    }
    evaluate_at(query_, instants, events);
}

void Keeper::write(const Events& events, FunctionRef<void(BadKeys&, ResultTable&)> fill) {
    const TimestampTz logged_until =
        before_ && !progress_.is_redefined && outcome_.is_recomputed && events.first_time() <= before_->instant
            ? before_->instant
            : DT_NOBEGIN;
    for (const BadInstant& bad : events.bad_periods()) {
        if (bad.time > logged_until) {
            catalog::log_error(transform_, bad.sqlstate, text("the query fails: {}", bad.message),
                               text("at {}", pg::to_text(TIMESTAMPTZOID, TimestampTzGetDatum(bad.time))));
        }
    }
    progress_.failure = events.failure();
    if (events.rows().size() == 0) {
        return;
    }
    BadKeys bad_keys(transform_, shape_, bad_keys_table(transform_.id), progress_.bad_keys > 0, logged_until);
    ResultTable table(table_, shape_);
    fill(bad_keys, table);
    table.finish();
    progress_.bad_keys += bad_keys.finish();
    progress_.rows += table.gained();
    outcome_.changes += table.written();
}

void Keeper::restate(TimestampTz last, Lsn position) {
    prepare_tables();
    const TimestampTz first = first_instant() == DT_NOBEGIN ? last : std::min(first_instant(), last);
    outcome_.is_recomputed = true;
    Events events(shape_, {});
    evaluate_past(events, first, last);
    if (store_ == 0 && events.listings().empty() && progress_.is_redefined) {
        events.note_listing(last); // the table's rows are another query's
    }
    if (store_ != 0 || !events.listings().empty()) {
        events.add_keys_of(table_);
    }
    progress_.instant = last;
    if (store_ != 0) {
        rewrite_history(events, first, position);
    } else {
        write(events, [&](BadKeys& bad_keys, ResultTable& table) {
            const InstantLsns none;
            IncrementalWriter writer(shape_, table, nullptr, none);
            resolve_keys(transform_.id, query_, events, bad_keys, writer);
        });
    }
    index_result(table_, shape_);
    if (outcome_.changes >= rows_worth_analyzing) {
        Vector<Oid> tables = totals_tables(transform_.id);
        tables.push_back(table_);
        std::ranges::for_each(tables, model::analyze_unless_busy);
    }
    if (!definition_.every) {
        progress_.since = std::max(progress_.since, first);
        for (const ObjectId table : catalog::tables_feeding(transform_.id)) {
            const Lsn expired = catalog::require_cursor(table, GetActiveSnapshot()).min_lsn - 1;
            progress_.since = std::max(progress_.since, std::min(expired, last));
        }
    }
    for (const ObjectId table : catalog::tables_behind(transform_)) {
        if (const String name = catalog::get_object(table).name; !contains(progress_.tables_read, name)) {
            progress_.tables_read.push_back(name);
        }
    }
    progress_.first = first;
    progress_.basis = query_.basis;
    progress_.redefined_through = progress_.is_redefined ? position : progress_.redefined_through;
    progress_.is_outdated = progress_.is_redefined = false;
    see_own_writes();
}

void Keeper::rewrite_history(Events& events, TimestampTz first, Lsn position) {
    const catalog::Instance instance = catalog::get_instance(store_);
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(store_);
    events.add_keys_of(instance.current_table);
    Announcements announcements(shape_);
    const auto report = [&](const RewrittenKey& rewritten) {
        if (report_) {
            (*report_)(rewritten);
        } else if (cursor) {
            announcements.add(rewritten.before, rewritten.after);
        }
    };
    int64 versions = 0;
    write(events, [&](BadKeys& bad_keys, ResultTable& table) {
        catalog::Progress shown(transform_.id, static_cast<double>(events.rows().size()));
        HistoryRewriter history(instance, shape_, first, position, events.rows().size());
        RestatingWriter writer(table, history, shown, report);
        resolve_keys(transform_.id, query_, events, bad_keys, writer);
        versions = history.finish();
    });
    outcome_.changes = std::max(outcome_.changes, versions);
    store::set_derived_history(store_, cursor ? std::min(cursor->history_from, first) : first, position,
                               next_instant());
    announcements.send(store_);
    if (versions >= rows_worth_analyzing) {
        model::analyze_unless_busy(instance.current_table);
        model::analyze_unless_busy(instance.prior_table);
    }
    if (versions > 0 || !cursor || first < cursor->history_from) {
        outdate_readers(store_);
        outcome_.strands_readers = true;
    }
}

void Keeper::advance(const Reach& reach, Lsn position, Lsn through) {
    if (store_ != 0) {
        position = std::max(position, catalog::require_cursor(store_, pg::LatestSnapshot()).lsn);
        if (position >= through) {
            progress_.is_holding_back |= reach.last_commit > progress_.instant || reach.held_from != DT_NOEND;
            return;
        }
    }
    Period period{outcome_.is_recomputed ? progress_.instant : std::min(progress_.instant, reach.first_new - 1),
                  reach.instant};
    if (definition_.every) {
        period.after = progress_.instant;
        const int64 step = pg::microseconds_of(*definition_.every);
        period.through = (period.through - period.after) / step > most_multiples ? period.after + step * most_multiples
                                                                                 : period.through;
    }
    const Lsn lowest = progress_.is_holding_back || definition_.every || reach.first_new_lsn > through
                           ? position + 1
                           : std::max(position + 1, reach.first_new_lsn);
    Events events(shape_, progress_.failure);
    evaluate_period(events, period);
    if (!events.listings().empty()) {
        events.add_keys_of(table_);
        events.add_keys_of(bad_keys_table(transform_.id));
    }
    progress_.instant = period.through;
    progress_.is_holding_back = reach.held_from != DT_NOEND;
    progress_.read_through = reach.read_through;
    const std::optional<InstantLsns> lsns = store_ == 0 || (events.first_time() >= lowest && period.through <= through)
                                                ? InstantLsns()
                                                : InstantLsns::within(events.times(), lowest, through);
    if (!lsns) {
        restate(period.through, through);
        return;
    }
    std::optional<store::DerivedWriter> changes;
    if (store_ != 0) {
        changes.emplace(store_);
    }
    write(events, [&](BadKeys& bad_keys, ResultTable& table) {
        IncrementalWriter writer(shape_, table, changes ? &*changes : nullptr, *lsns);
        resolve_keys(transform_.id, query_, events, bad_keys, writer);
    });
    if (changes) {
        changes->finish(through, next_instant());
    }
}

// The first instant that the store lacks although its inputs may have no later commit.
std::optional<TimestampTz> Keeper::next_instant() const {
    if (definition_.every) {
        return next_multiple_ ? next_multiple_ : definition_.state.next_run;
    }
    return progress_.is_holding_back ? std::optional(progress_.instant + 1) : std::nullopt;
}

// What is held back is looked at again each second.
void Keeper::save_state() const {
    State state = definition_.state;
    state.next_run = definition_.every ? next_instant() : std::nullopt;
    if (const TimestampTz now = GetCurrentTimestamp();
        definition_.every ? progress_.is_holding_back && state.next_run <= now : progress_.is_holding_back) {
        state.next_run = now + USECS_PER_SEC;
    }
    state.rows = transform_.kind == catalog::kind::check ? std::optional(progress_.rows) : std::nullopt;
    if (state.next_run != definition_.state.next_run || state.rows != definition_.state.rows) {
        catalog::Object latest = catalog::get_object(transform_.id);
        Definition definition = Definition::of(latest);
        definition.state = state;
        definition.save_in(latest);
    }
}

} // namespace cdc::transform
