// Tasks, captured tables, models, consumers, sinks, flows and jobs: all that has a name. They share one name space.
#pragma once

#include "catalog/access.hpp"
#include "catalog/options.hpp"
#include "catalog/writer.hpp"
#include "pg/json.hpp"

namespace cdc::catalog {

// Every other kind is a kind of model.
namespace kind {
inline constexpr const char* task = "task";
inline constexpr const char* table = "table";
inline constexpr const char* consumer = "consumer";
inline constexpr const char* sink = "sink";
inline constexpr const char* file_format = "file format";
inline constexpr const char* flow = "flow";
inline constexpr const char* workflow = "workflow";
inline constexpr const char* job = "job";
inline constexpr const char* configuration = "configuration";

// The kinds of model that the timeline engine doesn't run.
inline constexpr const char* cube = "cube";
inline constexpr const char* transform = "transform";
inline constexpr const char* check = "check"; // a transform whose rows are violations

// Those of src/job.
inline constexpr std::array of_jobs{file_format, flow, workflow, job, configuration};
} // namespace kind

struct Object {
    ObjectId id = 0;
    String name;
    String kind;
    Oid declared_owner = InvalidOid; // only for an object that has no table
    ObjectId task = 0;
    Options options; // of all but models
    bool paused = false;
    bool due = false; // it has work to do even without a new commit
    String last_error;
    pg::Json definition = {}; // of a model, in place of options

    bool serves_jobs() const { return contains(kind::of_jobs, kind); }
    bool is_model() const {
        return kind != kind::task && kind != kind::table && kind != kind::consumer && kind != kind::sink &&
               !serves_jobs();
    }
    bool is_transform() const { return kind == kind::transform || kind == kind::check; }
    String display() const; // a transform's store goes by its transform
};

// Gives the object its id. An error if the name is taken.
void insert_object(Object& object);

// Saves the task, options or definition, paused, due and last_error. The caller holds the object's lock.
void update_object(const Object& object);

// Removes the object and all that the catalog holds on it.
void delete_object(ObjectId id);

std::optional<Object> find_object(ObjectId id);
std::optional<Object> find_object(StringView name);
Object get_object(ObjectId id);

// The object as it is now, for a caller who has waited for its lock. An error if it has been dropped meanwhile.
Object reread(const Object& object);

// In the order of their making.
Vector<Object> all_objects();
Vector<Object> objects_of_kind(const char* kind);
Vector<Object> all_models();
Vector<Object> due_objects();

// The objects that an earlier version made, until they are upgraded after an update or a restore.
Vector<Object> outdated_objects();
bool is_outdated(ObjectId id);
void set_up_to_date(ObjectId id);

// When an object was made, or last paused, disabled, put in error or mended. Nothing if that isn't known.
std::optional<TimestampTz> state_since(ObjectId id);
void note_new_state(ObjectId id);

// Whom the object's work runs as: the owner of its table, if it has one.
Oid owner_of(const Object& object);
void require_owner(const Object& object);

// Refuses all but the owner, locks the object, and returns it as it then is.
Object lock_own(const Object& object);

// Whoever applies, redefines or cleans an object holds its lock until their transaction ends. Writers never take it.
void lock_object(ObjectId id);
bool try_lock_object(ObjectId id);
LOCKTAG lock_tag(ObjectId id);

// Locks several, and holds none of them while it waits for one, so that it closes no circle of waiters.
void lock_objects(const Set<ObjectId>& ids);

// Locks that stand for no object.
namespace turn {
inline constexpr ObjectId to_set_up = 0;  // to make a task, a shared schema or the sign of service
inline constexpr ObjectId to_record = -1; // for cdc_apply to hold the horizon while it waits for it
} // namespace turn

// Replaces the list of objects that an object reads.
void set_dependencies(ObjectId id, const Vector<ObjectId>& reads);
Vector<ObjectId> dependencies_of(ObjectId id);
Vector<ObjectId> dependents_of(ObjectId id);

// The object, the models that it reads, and a transform's store: what must be locked to apply or drop it.
Set<ObjectId> with_input_models(ObjectId id);

// The captured tables that an object reads, directly or through models; for a captured table, itself.
Set<ObjectId> tables_behind(const Object& object);

// Keeps the generated tables of an object, and of those that it reads, from being rewritten until the transaction ends.
// A rewrite by pg_repack or ALTER TABLE hides rows from older snapshots, so call it before taking one.
void hold_tables(ObjectId id);

// Adds a line to cdc.error_log.
void log_error(const Object& object, int sqlstate, const String& message, const std::optional<String>& row_data = {});

} // namespace cdc::catalog
