#include "store/events/event_json.hpp"

#include "pg/error.hpp"
#include "store/events/debezium_values.hpp"
#include "store/events/event_stream.hpp"
#include "store/events/row_json.hpp"

extern "C" {
#include "commands/dbcommands.h"
}

namespace cdc::store::events {
namespace {

using json::member;

// Picks the one of four letters that stands for a snapshot's row, an insert, an update or a delete.
JsonbValue operation_of(const Event& event, StringView letters) {
    if (!event.before) {
        return json::string(letters.substr(event.is_snapshot() ? 0 : 1, 1));
    }
    return json::string(letters.substr(event.after ? 2 : 3, 1));
}

} // namespace

// A source that has been dropped goes by its capture instance.
struct EventJson::Table {
    Table(const catalog::Instance& instance, Format format)
        : instance_name(catalog::get_object(instance.id).name), source(pg::find_name(instance.source)),
          rows(instance, format) {}

    JsonbValue schema() const { return source ? json::string(source->schema) : json::null(); }
    JsonbValue name() const {
        return source ? json::string(source->name) : json::string_or_null({instance_name.datum, false});
    }

    pg::Value instance_name;
    std::optional<QualifiedName> source;
    RowJson rows;
};

Format format_named(const String& name) {
    if (pg_strcasecmp(name.c_str(), "json") == 0) {
        return Format::json;
    }
    if (pg_strcasecmp(name.c_str(), "debezium") != 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not a format of events", name),
                 {.hint = "Use 'json' or 'debezium'."});
    }
    return Format::debezium;
}

const EventJson::Table& EventJson::table_of(const Event& event) {
    if (const auto known = tables_.find(event.place.source); known != tables_.end()) {
        return *known->second;
    }
    const pg::InContext scope(memory_);
    return *tables_.emplace(event.place.source, pg::make<Table>(*event.instance, format_)).first->second;
}

const EventJson::Stamp& EventJson::stamp_of(const Event& event) {
    if (stamp_.lsn != event.place.lsn || stamp_.time != event.time) {
        stamp_memory_.reset();
        const pg::InContext scope(stamp_memory_);
        stamp_ = {event.place.lsn, event.time, json::number(event.place.lsn),
                  format_ == Format::json ? json::time(TimestampTzGetDatum(event.time), TIMESTAMPTZOID)
                                          : json::number(unix_milliseconds(event.time))};
    }
    return stamp_;
}

// The members here and below are in the order of json::comes_before().
JsonbValue EventJson::plain(const Event& event, bool is_last) {
    const Table& table = table_of(event);
    const Stamp& stamp = stamp_of(event);
    const RowJson::Rows rows = table.rows.of(event.before, event.after);
    return json::object(
        {member("op", operation_of(event, "LIUD")), member("key", rows.key), member("lsn", stamp.lsn_json),
         member("last", json::boolean(is_last)), member("actor", json::string_or_null(event.actor)),
         member("after", rows.after), member("login", json::string_or_null(event.login)), member("table", table.name()),
         member("before", rows.before), member("schema", table.schema()), member("committed_at", stamp.time_json)});
}

JsonbValue EventJson::debezium(const Event& event, bool is_last) {
    if (database_ == nullptr) {
        const pg::InContext scope(memory_);
        database_ = get_database_name(MyDatabaseId);
    }
    const Table& table = table_of(event);
    const Stamp& stamp = stamp_of(event);
    const RowJson::Rows rows = table.rows.of(event.before, event.after);
    const char* in_snapshot = is_last ? "last" : "true";
    const JsonbValue source =
        json::object({member("db", json::string(database_)), member("lsn", stamp.lsn_json),
                      member("name", json::string(consumer_.name)), member("txId", stamp.lsn_json),
                      member("xmin", json::null()), member("table", table.name()), member("ts_ms", stamp.time_json),
                      member("ts_us", json::number(unix_microseconds(event.time))), member("schema", table.schema()),
                      member("version", json::string("pg_cdc")), member("sequence", json::null()),
                      member("snapshot", json::string(event.is_snapshot() ? in_snapshot : "false")),
                      member("connector", json::string("postgresql"))});
    return json::object({member("op", operation_of(event, "rcud")), member("after", rows.after),
                         member("ts_ms", json::number(unix_milliseconds(now_))), member("before", rows.before),
                         member("source", source)});
}

pg::Value EventJson::capture_instance(const Event& event) {
    return table_of(event).instance_name;
}

pg::Value EventJson::of(const Event& event, bool is_last) {
    JsonbValue whole = format_ == Format::json ? plain(event, is_last) : debezium(event, is_last);
    return {JSONBOID, JsonbPGetDatum(JsonbValueToJsonb(&whole))};
}

} // namespace cdc::store::events
