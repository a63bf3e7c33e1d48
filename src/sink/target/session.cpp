#include "sink/target/session.hpp"

#include "pg/error.hpp"
#include "pg/json.hpp"

namespace cdc::sink {
namespace {

constexpr const char* positions = "cdc_sink_positions";
constexpr const char* writers = "cdc_sink_writers";
constexpr const char* layouts = "cdc_sink_tables";

// For one transaction, so that a pooler may stand in between. The target passes over what it doesn't know. The timeouts
// end the transaction of a writer that has vanished, and the planner must not scan a table for each batch of keys.
constexpr const char* settings = R"(
    SET LOCAL search_path = pg_catalog, pg_temp;
    SELECT count(set_config(name, value, true)) FROM (VALUES
        ('DateStyle', 'ISO, YMD'), ('TimeZone', 'UTC'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '1'),
        ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'), ('array_nulls', 'on'),
        ('row_security', 'off'), ('statement_timeout', '0'), ('transaction_timeout', '0'), ('lock_timeout', '60s'),
        ('idle_in_transaction_session_timeout', '1h'), ('client_connection_check_interval', '1s'),
        ('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
        ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'local')),
        ('jit', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off')) s (name, value)
    WHERE current_setting(name, true) IS NOT NULL)";

template <class T>
T parse(const String& json) {
    const pg::Json document(pg::from_text(JSONBOID, json));
    return pg::from_json<T>(document.root());
}

template <class T>
Sql as_literal(const T& record) {
    return Literal{pg::to_text(JSONBOID, pg::to_json(record).value().datum)};
}

} // namespace

void pin_shipping_formats(const pg::LocalSettings& local) {
    local.pin_formats();
    local.set("lc_monetary", "C");
}

Sql Session::is_own(const String& sink) const {
    return sql("origin = {origin} AND name = {sink}",
               {{"origin", Literal{definition_.origin}}, {"sink", Literal{sink}}});
}

void Session::lock(const Sql& function, const String& what) {
    connection_.execute(
        sql("SELECT {function}(hashtextextended({name}, 0))",
            {{"function", function}, {"name", Literal{text("pg_cdc {} {}", definition_.target_schema, what)}}}));
}

bool Session::begin(Purpose purpose) {
    const auto start = [&] {
        connection_.execute("BEGIN ISOLATION LEVEL READ COMMITTED;" + Sql::trusted(settings));
        lock(purpose == Purpose::alter ? Sql("pg_advisory_xact_lock") : Sql("pg_advisory_xact_lock_shared"), "");
    };
    start();
    const Strings facts =
        connection_
            .query(sql(
                "SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus'), to_regclass({table}) IS NOT NULL",
                {{"table", Literal{table(writers).text()}}}))
            .at(0);
    is_on_citus_ = facts[0] == "t";
    const bool is_set_up = facts[1] == "t";
    if (!is_set_up && purpose != Purpose::alter) {
        roll_back();
        return false;
    }
    if (is_on_citus_ && purpose == Purpose::ship) {
        await_prepared_shipment();
        start();
    }
    if (is_on_citus_ && purpose == Purpose::alter) {
        connection_.execute("SET LOCAL citus.multi_shard_modify_mode = sequential");
    }
    if (!is_set_up) {
        set_up();
    }
    lock("pg_advisory_xact_lock", text("{} {}", definition_.origin, sink_));
    return true;
}

// After a crash, a Citus worker may have the last shipment as a prepared transaction, whose rows a DELETE would miss.
// That shipment has locked the writer's row on each worker. Citus lets one transaction at a time write a reference
// table, so this one ends at once.
void Session::await_prepared_shipment() {
    connection_.execute(sql("UPDATE {writers} SET seen_at = seen_at WHERE {is_own}; ROLLBACK",
                            {{"writers", table(writers)}, {"is_own", is_own(sink_)}}));
}

void Session::set_up() {
    const Sql schema = Identifier{definition_.target_schema};
    if (connection_.execute(Sql("SELECT FROM pg_namespace WHERE nspname = ") + Literal{definition_.target_schema}) ==
        0) {
        connection_.execute("CREATE SCHEMA " + schema);
    }
    create_table(positions,
                 "origin text, name text, lsn bigint, complete_until timestamptz, PRIMARY KEY (origin, name)",
                 "Up to when the rows of each origin are whole; NULL during a first copy");
    create_table(writers, "origin text, name text, state jsonb, seen_at timestamptz, PRIMARY KEY (origin, name)",
                 "Internal to pg_cdc: who writes under each origin, and what it last shipped");
    create_table(layouts, "name text PRIMARY KEY, layout jsonb",
                 "Internal to pg_cdc: which columns each origin ships into each table");
}

void Session::create_table(const char* name, const Sql& columns, const char* comment) {
    connection_.execute("CREATE TABLE " + table(name) + " (" + columns + ")");
    connection_.execute("COMMENT ON TABLE " + table(name) + " IS " + Literal{comment});
    if (is_on_citus_) {
        connection_.execute(Sql("SELECT create_reference_table(") + Literal{table(name).text()} + ")", Wait::unbounded);
    }
}

std::optional<SeenWriter> Session::read_writer(const String& sink) {
    const Vector<Strings> rows = connection_.query(sql(R"(
        SELECT state, (extract(epoch FROM clock_timestamp() - seen_at) * 1000000)::bigint FROM {writers} WHERE {is_own})",
                                                       {{"writers", table(writers)}, {"is_own", is_own(sink)}}));
    if (rows.empty()) {
        return std::nullopt;
    }
    return SeenWriter{parse<WriterState>(rows[0][0]), std::strtoll(rows[0][1].c_str(), nullptr, 10)};
}

void Session::write_writer(const WriterState& state) {
    connection_.execute(sql(R"(
        INSERT INTO {writers} VALUES ({origin}, {sink}, {state}, clock_timestamp())
        ON CONFLICT (origin, name) DO UPDATE SET state = excluded.state, seen_at = excluded.seen_at)",
                            {{"writers", table(writers)},
                             {"origin", Literal{definition_.origin}},
                             {"sink", Literal{sink_}},
                             {"state", as_literal(state)}}));
}

void Session::remove_writer(const String& sink) {
    connection_.execute(sql("DELETE FROM {writers} WHERE {is_own}; DELETE FROM {positions} WHERE {is_own}",
                            {{"writers", table(writers)}, {"positions", table(positions)}, {"is_own", is_own(sink)}}));
}

void Session::write_position(std::optional<Lsn> lsn, std::optional<TimestampTz> complete_until) {
    const Sql until =
        complete_until ? Sql(Literal{pg::to_text(TIMESTAMPTZOID, TimestampTzGetDatum(*complete_until))}) : Sql("NULL");
    connection_.execute(sql(R"(
        INSERT INTO {positions} VALUES ({origin}, {sink}, {lsn}, {until})
        ON CONFLICT (origin, name) DO UPDATE SET lsn = excluded.lsn, complete_until = excluded.complete_until)",
                            {{"positions", table(positions)},
                             {"origin", Literal{definition_.origin}},
                             {"sink", Literal{sink_}},
                             {"lsn", lsn ? Sql(*lsn) : Sql("NULL")},
                             {"until", until}}));
}

// Whoever drops a source's tables in the target has them made and filled again.
Map<String, Layout> Session::read_layouts() {
    Map<String, Layout> found;
    Strings names;
    for (const SourceEntry& source : definition_.sources) {
        found[source.table] = {};
        names.push_back(source.table);
    }
    Vector<Sql> checks;
    for (const Strings& row : connection_.query(sql("SELECT name, layout FROM {layouts} WHERE name = ANY ({names})",
                                                    {{"layouts", table(layouts)}, {"names", array_of(names)}}))) {
        const Layout& layout = found[row[0]] = parse<Layout>(row[1]);
        const Sql rows = TargetNames(definition_.target_schema, row[0], layout.is_store).rows;
        checks.push_back(sql("({name}, {rows})", {{"name", Literal{row[0]}}, {"rows", Literal{rows.text()}}}));
    }
    if (!checks.empty()) {
        for (const Strings& row : connection_.query("SELECT name FROM (VALUES " + join(checks) +
                                                    ") t (name, relation) WHERE to_regclass(relation) IS NULL")) {
            found[row[0]] = {};
        }
    }
    return found;
}

void Session::write_layout(const String& name, const Layout& layout) {
    connection_.execute(sql(R"(
        INSERT INTO {layouts} VALUES ({name}, {layout}) ON CONFLICT (name) DO UPDATE SET layout = excluded.layout)",
                            {{"layouts", table(layouts)}, {"name", Literal{name}}, {"layout", as_literal(layout)}}));
}

} // namespace cdc::sink
