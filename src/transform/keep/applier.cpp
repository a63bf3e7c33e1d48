#include "transform/keep/applier.hpp"

#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"
#include "store/derived/derived_store.hpp"
#include "store/read/restated.hpp"
#include "store/schema/long_values.hpp"
#include "transform/keep/key_writers.hpp"
#include "transform/keep/multiples.hpp"
#include "transform/keep/restated_keys.hpp"
#include "transform/keep/readers.hpp"
#include "transform/keep/replay.hpp"
#include "capture/clock.hpp"
#include "transform/keep/origins.hpp"
#include "pg/instants.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace cdc::transform {
namespace {

// Of a first fill, or of one apply. A transform that has been running may have many more to restate.
constexpr int64 most_multiples = 100000;
constexpr int64 most_multiples_restated = 100 * most_multiples;

constexpr int64 rows_worth_analyzing = 1000;

int64 fingerprint_of(const Definition& definition) {
    String all = text("{} {} {} {}", definition.text, join(definition.key), definition.time_zone,
                      pg::microseconds_of(definition.every.value_or(Interval{})));
    for (const InputReading& input : definition.inputs) {
        all += input.source;
    }
    return static_cast<int64>(
        hash_bytes_extended(reinterpret_cast<const unsigned char*>(all.data()), static_cast<int>(all.size()), 0));
}

// Brings the active snapshot past what this transaction has written.
void see_own_writes() {
    CommandCounterIncrement();
    UpdateActiveSnapshotCommandId();
}

} // namespace

bool awaits_redefinition(const catalog::Object& transform, const Progress& progress) {
    return progress.fingerprint != fingerprint_of(Definition::of(transform));
}

Applier::Applier(const catalog::Object& transform)
    : transform_(catalog::get_object(transform.id)), definition_(Definition::of(transform_)),
      query_(resolve(definition_, transform.id)), shape_(query_),
      table_(catalog::find_relation(transform.id, catalog::role::table)), store_(catalog::store_of(transform.id)),
      before_(read_progress(transform.id)), progress_(before_.value_or(Progress{})) {
    query_.pin_settings(settings_);
}

bool Applier::is_redefined() const {
    return before_ && progress_.fingerprint != fingerprint_of(definition_);
}

TimestampTz Applier::first_instant() const {
    const TimestampTz first = query_.history_from();
    if (first == DT_NOEND) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "an input has yet to read the values of one of its columns",
                 {.hint = "cdc.status says what the inputs wait for."});
    }
    return first == DT_NOBEGIN ? progress_.first : first;
}

// The earliest instant at which an input has gained a change since the last apply.
TimestampTz Applier::earliest_change(const ApplyBound& bound, Lsn known) const {
    TimestampTz earliest = bound.first_new;
    for (const Input* input : query_.inputs) {
        if (input->object.is_model()) {
            earliest = std::min(earliest, input->changed_from(known).value_or(DT_NOEND));
        }
    }
    return earliest;
}

// The past is restated only as far as it was applied, so that what follows reaches the store's readers as changes.
model::Outcome Applier::apply(std::optional<Lsn> from, Lsn through) {
    const std::optional<catalog::Cursor> stored = store_ == 0 ? std::nullopt : catalog::read_cursor(store_);
    const Lsn position = std::max(from.value_or(no_lsn), stored ? stored->lsn : no_lsn);
    const bool starts_over = !from || !before_ || progress_.is_outdated || progress_.basis != query_.basis ||
                             (store_ != 0 && !stored) || query_.history_from() > progress_.instant;
    const TimestampTz at_least = std::max({progress_.instant, starts_over ? first_instant() : DT_NOBEGIN,
                                           through == no_lsn ? GetCurrentTimestamp() : no_lsn});
    const ApplyBound bound =
        find_bound(transform_.id, starts_over ? no_lsn : progress_.read_through, position, through, at_least);
    if (starts_over) {
        restate_from(DT_NOBEGIN);
    } else if (const TimestampTz earliest = earliest_change(bound, *from); earliest <= progress_.since) {
        restate_from(earliest);
    } else if (earliest <= progress_.instant) {
        progress_.last_change = std::max(progress_.last_change, earliest);
    }
    // An announcement may have taken the store past what an input has restated, which leaves those changes no LSNs.
    if (!starts_over && *from < through && position >= through &&
        store::is_behind_restating(transform_.id, *from, GetActiveSnapshot())) {
        restate_from(progress_.instant + 1);
    }
    const bool restates = wrong_from_ != DT_NOEND;
    if (restates) {
        see_own_writes();
        const bool goes_on = stored && before_ && position < through;
        // A new input's history may begin beyond what was applied, and no version may start after its LSN.
        const Lsn restated = std::max(position, std::min(first_instant(), through));
        restate(goes_on ? std::max(progress_.instant, first_instant()) : bound.instant, goes_on ? restated : through);
        progress_.last_change = std::max(progress_.last_change, std::min(bound.last_commit, progress_.instant));
    }
    if (!restates || progress_.instant < bound.instant) {
        advance(bound, position, through);
    } else {
        progress_.is_holding_back = bound.held_from != DT_NOEND;
        progress_.read_through = bound.read_through;
        if (store_ != 0) {
            store::DerivedWriter(store_).finish(through, next_instant());
        }
    }
    progress_.last_change = std::max(progress_.last_change, std::min(bound.last_commit, progress_.instant));
    progress_.since = definition_.every ? progress_.since : progress_.last_change;
    query_.mark_read();
    write_progress(transform_.id, progress_);
    save_state();
    outcome_.problem = !progress_.failure.empty() ? text("the query fails: {}", progress_.failure)
                       : progress_.bad_keys > 0   ? summarize_bad_keys(bad_keys_table(transform_.id))
                                                  : String();
    return outcome_;
}

void Applier::prepare_tables() {
    if (before_ && progress_.basis != query_.basis) {
        remake_side_tables(transform_, definition_, query_);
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

void Applier::evaluate_past(Events& events, TimestampTz first, TimestampTz last) {
    if (!definition_.every) {
        Replay replay(query_, totals_tables(transform_.id), events);
        replay.start(store_ == 0 ? last : first);
        replay.advance({store_ == 0 ? last : first, last});
        return;
    }
    const TimestampTz after =
        (store_ == 0 ? std::max(first, multiple_before(query_, *definition_.every, last)) : first) - 1;
    if ((last - after) / pg::microseconds_of(*definition_.every) >
        (before_ && !is_redefined() ? most_multiples_restated : most_multiples)) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("{} would be evaluated at more than {} instants", transform_.display(), most_multiples),
                 {.hint = "Declare it with a longer interval in every, or with history => false."});
    }
    const TimestampTz earlier = std::exchange(progress_.since, DT_NOBEGIN);
    evaluate_period(events, {after, last});
    if (progress_.since == DT_NOBEGIN && !is_redefined()) {
        progress_.since = earlier; // no multiple lies in what is restated
    }
}

void Applier::evaluate_period(Events& events, Period period) {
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
    if (!query_.uses_instant) {
        const TimestampTz earliest = instants.front();
        instants = with_changes(query_, period.after, instants);
        if ((since == DT_NOBEGIN || progress_.last_change > since) && !contains(instants, earliest)) {
            instants.insert(instants.begin(), earliest);
        }
    }
    evaluate_at(query_, instants, events);
}

void Applier::write(const Events& events, FunctionRef<void(BadKeys&, ResultTable&)> fill) {
    const TimestampTz logged_until =
        before_ && !is_redefined() && outcome_.is_recomputed && events.first_time() <= before_->instant
            ? before_->instant
            : DT_NOBEGIN;
    for (const BadInstant& bad : events.bad_periods()) {
        if (bad.time > logged_until) {
            catalog::log_error(transform_, bad.sqlstate, text("the query fails: {}", bad.message),
                               text("at {}", pg::instant_text(bad.time)));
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

// Where restating begins. With `every`, the last multiple is always evaluated again, since that tells which keys are
// bad.
TimestampTz Applier::restating_start(TimestampTz last) {
    const TimestampTz earliest = first_instant() == DT_NOBEGIN ? last : std::min(first_instant(), last);
    const bool is_new = !before_ || is_redefined() || (store_ != 0 && !catalog::read_cursor(store_));
    progress_.first = is_new ? earliest : std::min(progress_.first, earliest);
    const TimestampTz wrong_from = definition_.every ? std::min(wrong_from_, progress_.since) : wrong_from_;
    if (wrong_from > earliest) {
        return std::min(wrong_from - 1, last);
    }
    const bool begins_result = progress_.first == earliest || (store_ == 0 && report_);
    return definition_.every && begins_result ? multiple_before(query_, *definition_.every, earliest) : earliest;
}

void Applier::restate(TimestampTz last, Lsn position) {
    prepare_tables();
    const TimestampTz first = restating_start(last);
    outcome_.is_recomputed = true;
    Events events(shape_, {});
    evaluate_past(events, first, last);

    // Without history, bad data leaves a key the table's row, unless that is another query's or may have erased values.
    const bool keeps_rows = !is_redefined() && !report_;
    if (store_ == 0 && events.listings().empty() && !keeps_rows) {
        events.note_listing(last);
    }
    if (store_ != 0 || !events.listings().empty()) {
        events.add_keys_of(table_);
    }
    progress_.instant = last;
    if (store_ != 0) {
        rewrite_history(events, first, position);
    } else {
        write(events, [&](BadKeys& bad_keys, ResultTable& table) {
            RefillingWriter writer(table, keeps_rows);
            resolve_keys(transform_.id, query_, events, bad_keys, writer);
        });
    }
    index_result(table_, shape_);
    if (outcome_.changes >= rows_worth_analyzing) {
        Vector<Oid> tables = totals_tables(transform_.id);
        tables.push_back(table_);
        std::ranges::for_each(tables, model::analyze_unless_busy);
    }
    progress_.last_change = std::max(progress_.last_change, first);
    for (const ObjectId table : catalog::tables_feeding(transform_.id)) {
        const Lsn expired = catalog::require_cursor(table, GetActiveSnapshot()).min_lsn - 1;
        progress_.last_change = std::max(progress_.last_change, std::min(expired, last));
    }
    for (const ObjectId table : instances_behind(transform_)) {
        if (const String name = catalog::get_object(table).name; !contains(progress_.tables_read, name)) {
            progress_.tables_read.push_back(name);
        }
    }
    progress_.basis = query_.basis;
    progress_.is_outdated = false;
    progress_.fingerprint = fingerprint_of(definition_);
    see_own_writes();
}

void Applier::rewrite_history(Events& events, TimestampTz first, Lsn position) {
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
    std::optional<RestatedKeys> restated;
    int64 versions = 0;
    int64 keys_reported = 0;
    // Each attempt rewrites the same keys in the same order. A failed one loses its sink marks, but not its reports.
    store::write_despite_long_values(instance, [&] {
        restated.emplace(instance, shape_, cursor && first >= cursor->history_from && !is_redefined());
        int64 keys_rewritten = 0;
        const auto note_rewritten = [&](const RewrittenKey& rewritten) {
            restated->add(rewritten.key);
            if (++keys_rewritten > keys_reported) {
                report(rewritten);
                keys_reported = keys_rewritten;
            }
        };
        write(events, [&](BadKeys& bad_keys, ResultTable& table) {
            catalog::Progress shown(transform_.id, static_cast<double>(events.rows().size()));
            HistoryRewriter history(instance, shape_, first, position, events.rows().size());
            RestatingWriter writer(table, history, shown, note_rewritten);
            resolve_keys(transform_.id, query_, events, bad_keys, writer);
            versions = history.finish();
        });
    });
    outcome_.changes = std::max(outcome_.changes, versions);
    store::set_derived_history(store_, cursor ? std::min(cursor->history_from, first) : first, position,
                               next_instant());
    announcements.send(store_);
    if (is_redefined() || (cursor && versions > 0 && !report_)) {
        progress_.redefined_through = capture::clock::draw(); // the announcements have the earlier rows too
    }
    if (wrong_from_ == DT_NOBEGIN) {
        note_origins(transform_.id, definition_, catalog::get_instance(store_), first);
    }
    if (versions >= rows_worth_analyzing) {
        model::analyze_unless_busy(instance.current_table);
        model::analyze_unless_busy(instance.prior_table);
    }
    if (versions > 0 || !cursor || first < cursor->history_from) {
        restated->finish();
        outdate_readers(store_);
        outcome_.strands_readers = true;
    }
}

void Applier::advance(const ApplyBound& bound, Lsn position, Lsn through) {
    if (store_ != 0) {
        position = std::max(position, catalog::require_cursor(store_, pg::LatestSnapshot()).lsn);
        if (position >= through) {
            progress_.is_holding_back |= bound.last_commit > progress_.instant || bound.held_from != DT_NOEND;
            return;
        }
    }
    Period period{outcome_.is_recomputed ? progress_.instant : std::min(progress_.instant, bound.first_new - 1),
                  bound.instant};
    if (definition_.every) {
        period.after = progress_.instant;
        const int64 step = pg::microseconds_of(*definition_.every);
        period.through = (period.through - period.after) / step > most_multiples ? period.after + step * most_multiples
                                                                                 : period.through;
    }
    const Lsn lowest = progress_.is_holding_back || definition_.every || bound.first_new_lsn > through
                           ? position + 1
                           : std::max(position + 1, bound.first_new_lsn);
    Events events(shape_, progress_.failure);
    evaluate_period(events, period);
    if (!events.listings().empty()) {
        events.add_keys_of(table_);
        events.add_keys_of(bad_keys_table(transform_.id));
    }
    progress_.instant = period.through;
    progress_.is_holding_back = bound.held_from != DT_NOEND;
    progress_.read_through = bound.read_through;
    const std::optional<InstantLsns> lsns = store_ == 0 || (events.first_time() >= lowest && period.through <= through)
                                                ? InstantLsns()
                                                : InstantLsns::within(events.times(), lowest, through);
    if (!lsns) {
        restate_from(events.first_time());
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
std::optional<TimestampTz> Applier::next_instant() const {
    if (definition_.every) {
        return next_multiple_ ? next_multiple_ : definition_.state.next_run;
    }
    return progress_.is_holding_back ? std::optional(progress_.instant + 1) : std::nullopt;
}

// What is held back is looked at again each second.
void Applier::save_state() const {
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
