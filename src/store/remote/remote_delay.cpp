#include "store/remote/remote_delay.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "postmaster/bgworker.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

// How long a commit may stay above the horizon of a database that has a worker.
constexpr int64 longest_usual_delay = 5 * USECS_PER_SEC;

// The other database works out the status of all its tables for each answer, so a worker doesn't ask at every pull.
bool is_time_to_ask(ObjectId table) {
    static Map<ObjectId, TimestampTz>* last_asked = nullptr;
    if (MyBgworkerEntry == nullptr) {
        return true;
    }
    const pg::InContext session(TopMemoryContext);
    if (last_asked == nullptr) {
        last_asked = pg::make<Map<ObjectId, TimestampTz>>();
    }
    const TimestampTz now = GetCurrentTimestamp();
    TimestampTz& last = (*last_asked)[table];
    if (now >= last && now - last < longest_usual_delay) {
        return false;
    }
    last = now;
    return true;
}

std::optional<TimestampTz> first_commit_above(const Instance& instance, Lsn horizon) {
    const Sql first = sql("SELECT min(tran_end_time) FROM {commits} WHERE start_lsn > {horizon}",
                          {{"commits", remote_table(instance, role::remote_commits)}, {"horizon", horizon}});
    return pg::query(first).front().optional<int64>(0);
}

// It reads only what every version of pg_cdc shows. A missing worker matters once there is a commit to publish.
std::optional<Delay> ask_for_delay(const Instance& instance, const RemoteFeed& feed) {
    const pg::RunAs owner(instance.owner());
    const Vector<pg::Row> rows =
        pg::query(sql("SELECT state, pending_changes, lag, substring(detail FROM 'no worker: [^;]*') FROM {status} "
                      "WHERE name = {name}",
                      {{"status", remote_table(instance, role::remote_status)}, {"name", Literal{feed.instance}}}));
    if (rows.empty()) {
        return std::nullopt;
    }
    const pg::Row& status = rows.front();
    const TimestampTz now = GetCurrentTimestamp();
    if (const auto state = status.get<String>(0); state != "streaming") {
        return Delay{now - pg::microseconds_of(status.get<Interval>(2)),
                     text("its state in the other database is {}", state)};
    }
    const std::optional<TimestampTz> first =
        status.get<int64>(1) > 0 ? first_commit_above(instance, feed.horizon) : std::nullopt;
    if (first && !status.is_null(3)) {
        return Delay{std::min(*first, now), text("the other database has {}", status.get<String>(3))};
    }
    if (first && now - *first > longest_usual_delay) {
        return Delay{*first, "the other database has commits above its horizon"};
    }
    return std::nullopt;
}

} // namespace

// cdc.status also answers before ALTER EXTENSION UPDATE, when the table is missing.
std::optional<Delay> remote_delay(ObjectId id) {
    std::optional<Delay> delay;
    if (pg::find_relation({catalog::schema, "remote_delays"}) != InvalidOid) {
        catalog::scan("remote_delays", "remote_delays_pkey", Int32GetDatum(id), SnapshotSelf, [&](const pg::Row& row) {
            delay = Delay{row.get<int64>(1), row.get<String>(2)};
        });
    }
    return delay;
}

void note_remote_delay(const Instance& instance, const RemoteFeed& feed, bool has_pulled) {
    if (!is_time_to_ask(instance.id)) {
        return;
    }
    const std::optional<Delay> known = remote_delay(instance.id);
    const std::optional<Delay> found = ask_for_delay(instance, feed);
    if (known && !found) {
        catalog::execute("DELETE FROM cdc.remote_delays WHERE object_id = $1", {instance.id});
    } else if (found && (!known || known->reason != found->reason || has_pulled)) {
        const TimestampTz since = known && !has_pulled ? std::min(known->since, found->since) : found->since;
        catalog::execute(R"(
            INSERT INTO cdc.remote_delays VALUES ($1, $2, $3)
            ON CONFLICT (object_id) DO UPDATE SET (since, reason) = ($2, $3))",
                         {instance.id, pg::Timestamp{since}, found->reason});
    }
}

} // namespace cdc::store
