#include "catalog/object.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/numbers.hpp"
#include "catalog/relations.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"

namespace cdc::catalog {
namespace {

constexpr std::size_t longest_name = 1000;

// What is stored for an object has the format of the version that made it: 1 for 0.1.0, 2 for 0.2.0.
constexpr int32 current_format = 2;

Object object_in(const pg::Row& row) {
    Object object{.id = row.get<int32>(0),
                  .name = row.get<String>(1),
                  .kind = row.get<String>(2),
                  .declared_owner = row.get<Oid>(3),
                  .task = row.get<int32>(4),
                  .options = {},
                  .paused = row.get<bool>(6),
                  .due = row.get<bool>(7),
                  .last_error = row.get<String>(8)};
    if (object.is_model()) {
        object.definition = pg::Json(row.datum(5));
    } else {
        object.options = Options::from_jsonb(row.datum(5));
    }
    return object;
}

Vector<Object> objects_where(const Sql& condition, pg::Parameters parameters = {}) {
    const Sql statement = sql(R"(
        SELECT object_id, name, kind, owner, task_id, options, paused, due, last_error
        FROM cdc.objects WHERE {condition} ORDER BY object_id)",
                              {{"condition", condition}});
    Vector<Object> objects;
    for (const pg::Row& row : catalog::query(statement, parameters)) {
        objects.push_back(object_in(row));
    }
    return objects;
}

// A model with many inputs asks for each of them, so this does without a query.
std::optional<Object> object_by(const char* index, Datum key) {
    LockRelationOid(relation("objects"), AccessShareLock); // before the snapshot: see hold_positions
    std::optional<Object> found;
    scan("objects", index, key, pg::LatestSnapshot(), [&](const pg::Row& row) { found = object_in(row); });
    return found;
}

pg::Value stored_options(const Object& object) {
    return object.is_model() ? object.definition.value() : object.options.to_jsonb();
}

bool lock(ObjectId id, bool wait) {
    const LOCKTAG tag = lock_tag(id);
    const bool acquired = LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
    AcceptInvalidationMessages();
    if (acquired) {
        hold_positions();
    }
    return acquired;
}

// Locks are counted, so this undoes one lock() and no more.
void unlock(ObjectId id) {
    const LOCKTAG tag = lock_tag(id);
    LockRelease(&tag, ExclusiveLock, false);
}

} // namespace

String Object::display() const {
    if (kind != kind::table) {
        return text("{} \"{}\"", kind, name);
    }
    return options.has("transform") ? options.text("transform") : text("capture instance \"{}\"", name);
}

void insert_object(Object& object) {
    if (object.name.size() > longest_name) {
        pg::fail(ERRCODE_NAME_TOO_LONG, text("a name in pg_cdc must not be longer than {} bytes", longest_name));
    }
    const int64 id = next_number("object_ids", query("SELECT max(object_id) FROM cdc.objects").front().get<int32>(0));
    const Vector<pg::Row> inserted = query(R"(
        INSERT INTO cdc.objects (object_id, name, kind, owner, task_id, options, due, format)
        VALUES ($8, $1, $2, $3, nullif($4, 0), $5, $6, $7)
        ON CONFLICT (name) DO NOTHING RETURNING object_id)",
                                           {object.name, object.kind, pg::Reference{object.declared_owner}, object.task,
                                            stored_options(object), object.due, current_format, id});
    if (inserted.empty()) {
        const std::optional<Object> other = find_object(object.name);
        pg::fail(ERRCODE_DUPLICATE_OBJECT, text("{} already exists", other ? other->display() : object.name),
                 {.hint = "Choose another name: tasks, capture instances, models and consumers share one name space."});
    }
    object.id = inserted.front().get<int32>(0);
}

void update_object(const Object& object) {
    execute(R"(
        UPDATE cdc.objects SET (task_id, options, paused, due, last_error) = (nullif($2, 0), $3, $4, $5, nullif($6, ''))
        WHERE object_id = $1)",
            {object.id, object.task, stored_options(object), object.paused, object.due, object.last_error});
}

void delete_object(ObjectId id) {
    if (has_column("sink_marks", "sink_id")) {
        execute("DELETE FROM cdc.sink_marks WHERE source_id = $1", {id});
        execute("DELETE FROM cdc.sink_marks WHERE source_id = ANY ($2) AND sink_id = $1", {id, dependencies_of(id)});
    }
    for (const char* table :
         {"relations",  "dependencies", "instances",    "columns",        "cursors",       "stale_marks",
          "gaps",       "sweeps",       "forgotten",    "imports",        "remote_delays", "commits",
          "ddl_log",    "errors",       "problems",     "awaited",        "former_names",  "displaced",
          "formulas",   "schedules",    "runs",         "finished_steps", "traces",        "step_counts",
          "subscribed", "snapshots",    "event_places", "event_chunks",   "shipments",     "objects"}) {
        if (has_column(table, "object_id")) {
            execute(sql("DELETE FROM cdc.{table} WHERE object_id = $1", {{"table", Identifier{table}}}), {id});
        }
    }
    execute("DELETE FROM cdc.dependencies WHERE reads_id = $1", {id});
}

std::optional<Object> find_object(ObjectId id) {
    return object_by("objects_pkey", Int32GetDatum(id));
}

std::optional<Object> find_object(StringView name) {
    return object_by("objects_name_key", pg::Value(name).datum);
}

Object get_object(ObjectId id) {
    std::optional<Object> object = find_object(id);
    if (!object) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("object {} of pg_cdc has been dropped", id));
    }
    return std::move(*object);
}

Object reread(const Object& object) {
    std::optional<Object> latest = find_object(object.id);
    if (!latest) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} has been dropped", object.display()));
    }
    return std::move(*latest);
}

Vector<Object> all_objects() {
    return objects_where("true");
}

Vector<Object> objects_of_kind(const char* kind) {
    return objects_where("kind = $1", {kind});
}

// Spelled as ranges so that the index skips the captured tables, of which there may be thousands.
Vector<Object> all_models() {
    Vector<Object> models = objects_where("kind < 'table' OR kind > 'table'");
    models.erase(std::remove_if(models.begin(), models.end(), [](const Object& object) { return !object.is_model(); }),
                 models.end());
    return models;
}

Vector<Object> due_objects() {
    return objects_where("due");
}

Vector<Object> outdated_objects() {
    return objects_where(sql("format < {current}", {{"current", current_format}}));
}

bool is_outdated(ObjectId id) {
    return !objects_where("object_id = $1 AND format < $2", {id, current_format}).empty();
}

void set_up_to_date(ObjectId id) {
    execute("UPDATE cdc.objects SET format = $2 WHERE object_id = $1", {id, current_format});
}

void note_new_state(ObjectId id) {
    if (has_column("objects", "state_since")) {
        execute("UPDATE cdc.objects SET state_since = clock_timestamp() WHERE object_id = $1", {id});
    }
}

std::optional<TimestampTz> state_since(ObjectId id) {
    const Vector<pg::Row> rows = has_column("objects", "state_since")
                                     ? query("SELECT state_since FROM cdc.objects WHERE object_id = $1", {id})
                                     : Vector<pg::Row>();
    return rows.empty() ? std::nullopt : rows.front().optional<int64>(0);
}

Oid owner_of(const Object& object) {
    const Oid table = find_relation(object.id, role::table);
    if (table != InvalidOid) {
        return pg::owner_of(table);
    }
    return object.declared_owner;
}

void require_owner(const Object& object) {
    pg::require_owner(owner_of(object), object.display());
}

Object lock_own(const Object& object) {
    require_owner(object);
    lock_object(object.id);
    return reread(object);
}

LOCKTAG lock_tag(ObjectId id) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, relation("objects"), id, 0);
    return tag;
}

void lock_object(ObjectId id) {
    lock(id, true);
    require_own_version(); // only now, since an update may have held the lock
}

bool try_lock_object(ObjectId id) {
    return lock(id, false);
}

void lock_objects(const Set<ObjectId>& ids) {
    for (auto awaited = ids.begin(); awaited != ids.end();) {
        lock_object(*awaited);
        const auto busy =
            std::find_if(ids.begin(), ids.end(), [&](ObjectId id) { return id != *awaited && !try_lock_object(id); });
        if (busy != ids.end()) {
            std::for_each(ids.begin(), busy, unlock);
            if (awaited > busy) {
                unlock(*awaited);
            }
        }
        awaited = busy;
    }
}

void hold_tables(ObjectId id) {
    Vector<ObjectId> ids = dependencies_of(id);
    ids.push_back(id);
    if (const ObjectId store = store_of(id); store != 0) {
        ids.push_back(store);
    }
    for (const ObjectId each : ids) {
        for (const RelationUse& use : relations_of(each)) {
            if (use.is_generated() && get_rel_relkind(use.relation) == RELKIND_RELATION) {
                LockRelationOid(use.relation, AccessShareLock);
            }
        }
    }
    hold_positions();
}

void log_error(const Object& object, int sqlstate, const String& message, const std::optional<String>& row_data) {
    insert("errors", {object.id, std::optional<int64>(), pg::Timestamp{GetCurrentTimestamp()}, object.name,
                      unpack_sql_state(sqlstate), message, std::optional<int64>(), row_data});
}

} // namespace cdc::catalog
