// An event as jsonb, in either format.
#pragma once

#include "catalog/object.hpp"
#include "pg/memory.hpp"
#include "store/events/json_values.hpp"

namespace cdc::store::events {

struct Event;

Format format_named(const String& name);

// Use it under pin_value_formats(). The events' instances must outlast it.
class EventJson {
public:
    EventJson(const catalog::Object& consumer, Format format) : consumer_(consumer), format_(format) {}

    pg::Value capture_instance(const Event& event);
    pg::Value of(const Event& event, bool is_last);

private:
    struct Table;

    // What the events of one commit share.
    struct Stamp {
        Lsn lsn = -1;
        TimestampTz time = 0;
        JsonbValue lsn_json{};
        JsonbValue time_json{};
    };

    const Table& table_of(const Event& event);
    const Stamp& stamp_of(const Event& event);
    JsonbValue plain(const Event& event, bool is_last);
    JsonbValue debezium(const Event& event, bool is_last);

    const catalog::Object& consumer_;
    Format format_;
    MemoryContext memory_ = CurrentMemoryContext;
    Map<ObjectId, const Table*> tables_;
    const char* database_ = nullptr;
    TimestampTz now_ = GetCurrentTimestamp();
    pg::Scratch stamp_memory_;
    Stamp stamp_;
};

} // namespace cdc::store::events
