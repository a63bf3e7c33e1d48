// A task: captured tables that share their schemas and a schedule.
#pragma once

#include "catalog/object.hpp"

namespace cdc::store {

inline constexpr const char* default_task = "ods";

// The arguments of cdc_create_task.
struct TaskRequest {
    String name;
    std::optional<String> schema_name = {};
    std::optional<String> internal_schema = {};
    String prefix = {};
    Interval apply_interval{USECS_PER_SEC, 0, 0};
    Interval compare_interval{USECS_PER_HOUR, 0, 0};
    catalog::Options suffixes = {};
};

// With `replace`, a task that exists takes the intervals, and while it has no tables the schemas and names too.
catalog::Object create_task(const TaskRequest& request, bool replace);

// A task that the current user may add a table to. The default one is made on first use.
catalog::Object task_to_join(const String& name);

// Records which schemas of a task that version 0.1.0 made are open to every table's owner.
void note_shared_schemas(const catalog::Object& task);

// Waits for the tables that are joining a task, and keeps others out until this transaction ends.
void close_task(ObjectId task);

// The task that names a table's generated objects. A transform's store has none, and keeps them all in one schema.
catalog::Object naming_task(const catalog::Object& table);

// The name of one of a table's views, such as "live", or of something in the internal schema.
QualifiedName view_name(const catalog::Object& task, const String& stem, const char* view);
QualifiedName internal_name(const catalog::Object& task, const String& stem, const char* part);

// Refuses an interval that isn't above zero, or with `zero_allowed` one below it.
void require_positive(StringView option, const Interval& interval, bool zero_allowed = false);

} // namespace cdc::store
