#include "sink/ship/claim.hpp"

#include <unistd.h>

#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "sink/ship/ship.hpp"

namespace cdc::sink {
namespace {

constexpr int64 silence_of_a_lost_writer = 4 * between_heartbeats;

// A former primary may go on for a while after a failover.
constexpr int64 longest_rivalry = 60 * USECS_PER_SEC;

struct Record {
    int64 token = 0;
    std::optional<TimestampTz> rival_since = {};
    bool is_ousted = false;
};

Record read_record(ObjectId sink) {
    for (const pg::Row& row :
         catalog::query("SELECT token, rival_since, is_ousted FROM cdc.shipments WHERE object_id = $1", {sink})) {
        return {row.get<int64>(0), row.optional<int64>(1), row.get<bool>(2)};
    }
    return {};
}

Identity own_identity() {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    return {text("{}", static_cast<int64>(GetSystemIdentifier())), GetWALInsertionTimeLine(), MyDatabaseId,
            text("{}:{}", host.data(), GetConfigOption("port", false, false))};
}

// Two servers that were started from copies of one disk can have one identity, but then each sees the other write.
bool is_this_server(const WriterState& writer) {
    return is_this_database(writer.identity) && (writer.started_at == PgStartTime || writer.written_at < PgStartTime);
}

// Whether this database goes on from where the writer was, as after a failover, an upgrade, or a dump of a quiet one.
bool is_successor(const WriterState& writer, const Record& record) {
    const Identity own = own_identity();
    const Identity& other = writer.identity;
    if (record.token == 0 || record.is_ousted) {
        return false;
    }
    if (own.system == other.system && own.database == other.database && own.timeline != other.timeline) {
        return own.timeline > other.timeline;
    }
    const bool has_original = own.system == other.system && own.database != other.database &&
                              SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(other.database));
    return !has_original && (writer.token == record.token || (own == other && writer.based_on == record.token));
}

} // namespace

bool is_this_database(const Identity& identity) {
    return identity == own_identity();
}

Claim claim_origin(const catalog::Object& sink, const String& origin, const std::optional<SeenWriter>& seen,
                   bool takes_over) {
    const Record record = read_record(sink.id);
    Claim claim{.state = seen ? seen->state : WriterState(), .token = record.token};
    WriterState& state = claim.state;
    claim.is_new_writer = !seen || !is_this_server(state);
    if (seen && claim.is_new_writer && !takes_over) {
        const String rival =
            text("another database, at {}, writes under the origin \"{}\"", state.identity.address, origin);
        if (!is_successor(state, record)) {
            claim.refusal =
                rival +
                text("; give this sink an origin of its own, or take that one over with cdc_rebuild('{}')", sink.name);
        } else if (seen->silence < silence_of_a_lost_writer) {
            claim.refusal = rival + "; this one takes over if that one stays silent";
        }
    }
    if (seen && !takes_over && state.token == record.token) {
        claim.standing = Standing::in_step;
        state.lsn = record.token == 0 ? no_lsn : catalog::read_cursor(sink.id).value_or(catalog::Cursor{}).lsn;
    } else if (seen && !takes_over && !claim.is_new_writer && state.based_on == record.token && record.token != 0) {
        claim.standing = Standing::target_ahead;
    } else {
        state.token = record.token;
        state.lsn = no_lsn;
    }
    state.identity = own_identity();
    state.started_at = PgStartTime;
    state.written_at = GetCurrentTimestamp();
    return claim;
}

void note_rival(const catalog::Object& sink, const SeenWriter& seen) {
    const Record record = read_record(sink.id);
    const TimestampTz now = GetCurrentTimestamp();
    if (!is_successor(seen.state, record)) {
        return;
    }
    if (!record.rival_since) {
        catalog::execute("UPDATE cdc.shipments SET rival_since = $2 WHERE object_id = $1",
                         {sink.id, pg::Timestamp{now}});
    } else if (now - seen.silence > *record.rival_since + longest_rivalry) {
        catalog::execute("UPDATE cdc.shipments SET is_ousted = true WHERE object_id = $1", {sink.id});
    }
}

int64 record_shipment(ObjectId sink) {
    int64 token = 0;
    while (token == 0) {
        if (!pg_strong_random(&token, sizeof token)) {
            pg::fail(ERRCODE_INTERNAL_ERROR, "could not draw a random number");
        }
    }
    catalog::execute(R"(
        INSERT INTO cdc.shipments VALUES ($1, $2, NULL, false)
        ON CONFLICT (object_id) DO UPDATE SET (token, rival_since, is_ousted) = ($2, NULL, false))",
                     {sink, token});
    XLogFlush(XactLastRecEnd);
    return token;
}

} // namespace cdc::sink
