#include "transform/keep/multiples.hpp"

#include "model/base/every.hpp"
#include "transform/keep/listing.hpp"
#include "transform/keep/replay.hpp"

namespace cdc::transform {
namespace {

void add_difference(Listing& before, Listing& after, TimestampTz instant, Events& events) {
    Listing::compare(before, after, [&](const ListedKey* old_key, const ListedKey* new_key) {
        if (new_key == nullptr) {
            events.add(old_key->row, instant, EventKind::gone);
        } else if (old_key == nullptr || old_key->rows != new_key->rows ||
                   !events.shape().same(old_key->row, new_key->row)) {
            for (int64 i = 0; i < std::min<int64>(new_key->rows, 2); ++i) {
                events.add(new_key->row, instant, EventKind::listed);
            }
        }
    });
}

} // namespace

// Near a change of the zone's offset, local times are not in the order of their instants, so the series has a margin.
// The zone is set as it is for the query, since timezone() reads names such as CET and 5 in another way.
Multiples multiples_in(const ResolvedQuery& query, const Interval& every, Period period) {
    const Sql statement = sql(R"(
        SELECT DISTINCT local::timestamptz
        FROM least($1::timestamp, ($1 + interval '3 hours')::timestamp - interval '3 hours') first,
             greatest($2::timestamp, ($2 - interval '3 hours')::timestamp + interval '3 hours') last,
             generate_series({origin}, last + $3 * 2, $3) local
        ORDER BY 1)",
                              {{"origin", model::multiple_up_to("first", every, "$3")}});
    const pg::LocalSettings settings;
    settings.set("TimeZone", query.time_zone.c_str());
    Multiples multiples;
    pg::for_each_row(statement, {pg::Timestamp{period.after}, pg::Timestamp{period.through}, every},
                     {.see = pg::See::active}, [&](const pg::Row& row) {
                         if (const auto instant = row.get<int64>(0); instant > period.through) {
                             multiples.next = std::min(multiples.next, instant);
                         } else if (instant > period.after) {
                             multiples.instants.push_back(instant);
                         }
                     });
    if (multiples.next == DT_NOEND) {
        const TimestampTz further = period.through + pg::microseconds_of(every) + USECS_PER_HOUR;
        const Multiples later = multiples_in(query, every, {period.through, further});
        multiples.next = later.instants.empty() ? later.next : later.instants.front();
    }
    return multiples;
}

TimestampTz multiple_before(const ResolvedQuery& query, const Interval& every, TimestampTz instant) {
    for (int64 span = pg::microseconds_of(every);; span *= 2) {
        if (const Multiples found = multiples_in(query, every, {instant - span, instant}); !found.instants.empty()) {
            return found.instants.back();
        }
    }
}

Sql result_at(const ResolvedQuery& query, TimestampTz instant) {
    return query.rows_at(model::time_literal(instant), model::time_literal(std::max(instant, query.history_from())));
}

Vector<TimestampTz> with_changes(const ResolvedQuery& query, TimestampTz since, const Vector<TimestampTz>& multiples) {
    if (multiples.empty() || multiples.back() <= query.history_from()) {
        return {};
    }
    Set<TimestampTz> chosen;
    pg::for_each_row(change_instants(query, {std::max(since, query.history_from()), multiples.back()}), {},
                     {.see = pg::See::active}, [&](const pg::Row& row) {
                         chosen.insert(*std::lower_bound(multiples.begin(), multiples.end(), row.get<int64>(0)));
                     });
    return {chosen.begin(), chosen.end()};
}

void evaluate_at(const ResolvedQuery& query, const Vector<TimestampTz>& instants, Events& events) {
    std::array<pg::Scratch, 2> memory;
    std::array<std::optional<Listing>, 2> listings;
    std::size_t turn = 0;
    listings[1].emplace(events.shape());
    for (const TimestampTz instant : instants) {
        listings[turn].reset();
        memory[turn].reset();
        const pg::InContext scope(memory[turn]);
        Listing& listing = listings[turn].emplace(events.shape());
        if (const ErrorData* error = try_evaluating([&] { listing.fill(result_at(query, instant)); })) {
            events.note_bad_instant(instant, error);
            continue;
        }
        events.note_good_instant();
        if (events.listings().empty()) {
            events.note_listing(instant);
        }
        turn = 1 - turn;
        add_difference(*listings[turn], listing, instant, events);
    }
}

} // namespace cdc::transform
