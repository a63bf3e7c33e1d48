#include "catalog/instance.hpp"

#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "catalog/writer.hpp"

namespace cdc::catalog {
namespace {

void read_relations(Instance& instance) {
    const std::array<std::pair<const char*, Oid*>, 6> fields{{{role::source, &instance.source},
                                                              {role::changes, &instance.change_table},
                                                              {role::table, &instance.current_table},
                                                              {role::prior, &instance.prior_table},
                                                              {role::pending, &instance.pending_table},
                                                              {role::log, &instance.log_table}}};
    for (const RelationUse& use : relations_of(instance.id)) {
        for (const auto& [name, field] : fields) {
            if (use.role == name) {
                *field = use.relation;
            }
        }
    }
}

void read_columns(Instance& instance) {
    // Whoever changes the columns holds the change table exclusively. It is the only one that a writer may wait for.
    const Vector<pg::Column> stored = pg::columns_of(instance.change_table);
    const bool catalog_has_kept_columns = has_column("columns", "misfit_of");
    scan("columns", "columns_pkey", Int32GetDatum(instance.id), SnapshotSelf, [&](const pg::Row& row) {
        StoredColumn column{row.get<String>(2), row.get<int32>(1), row.get<int32>(3), row.get<bool>(4),
                            row.get<bool>(5)};
        if (catalog_has_kept_columns) {
            column.original_of = row.get<int32>(6);
            column.misfit_of = row.get<int32>(7);
        }
        const pg::Column* found = pg::find_column(stored, column.name);
        if (found == nullptr) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("pg_cdc needs column \"{}\" in {}", column.name, pg::display_name(instance.change_table)),
                     {.hint = "Generated columns follow their source: alter the source instead."});
        }
        column.type = found->type;
        get_typlenbyval(column.type.type, &column.length, &column.by_value);
        instance.columns.push_back(std::move(column));
    });
}

void read_null_keys(Instance& instance) {
    for (StoredColumn& column : instance.columns) {
        HeapTuple entry =
            column.key_position > 0 ? SearchSysCacheAttName(instance.current_table, column.name.c_str()) : nullptr;
        if (entry != nullptr) {
            column.null_is_value = !reinterpret_cast<Form_pg_attribute>(GETSTRUCT(entry))->attnotnull;
            ReleaseSysCache(entry);
        }
    }
}

void invalidate(const Instance& instance) {
    CacheInvalidateRelcacheByRelid(instance.change_table);
    CommandCounterIncrement();
}

void visit_stale_marks(ObjectId id, Snapshot snapshot, FunctionRef<void(TupleTableSlot*)> visit) {
    const pg::OpenRelation marks(relation("stale_marks"), AccessShareLock);
    TupleTableSlot* mark = table_slot_create(marks, nullptr);
    TableScanDesc scan = table_beginscan(marks, snapshot, 0, nullptr);
    while (table_scan_getnextslot(scan, ForwardScanDirection, mark)) {
        if (pg::Row(mark).get<int32>(0) == id) {
            visit(mark);
        }
    }
    table_endscan(scan);
    ExecDropSingleTupleTableSlot(mark);
}

} // namespace

const StoredColumn* Instance::find_column(StringView name) const {
    const auto found = std::find_if(columns.begin(), columns.end(),
                                    [&](const StoredColumn& column) { return !column.dropped && column.name == name; });
    return found == columns.end() ? nullptr : &*found;
}

Vector<int> Instance::key_indexes() const {
    Vector<int> indexes;
    for (const StoredColumn& column : columns) {
        if (column.key_position > 0) {
            indexes.resize(std::max<std::size_t>(indexes.size(), column.key_position));
            indexes[column.key_position - 1] = column.ordinal - 1;
        }
    }
    return indexes;
}

Vector<pg::Column> Instance::key() const {
    Vector<pg::Column> key;
    for (const int index : key_indexes()) {
        key.push_back(columns[index].column());
    }
    return key;
}

Strings Instance::key_names() const {
    Strings names;
    for (const int index : key_indexes()) {
        names.push_back(columns[index].name);
    }
    return names;
}

Strings Instance::live_names() const {
    Strings names;
    for (const StoredColumn& column : columns) {
        if (!column.dropped) {
            names.push_back(column.name);
        }
    }
    return names;
}

Strings Instance::all_names() const {
    Strings names;
    for (const StoredColumn& column : columns) {
        names.push_back(column.name);
    }
    return names;
}

Vector<pg::Column> Instance::all_columns() const {
    Vector<pg::Column> all;
    for (const StoredColumn& column : columns) {
        all.push_back(column.column());
    }
    return all;
}

std::optional<Instance> find_instance(ObjectId id) {
    Instance instance{.id = id, .excluded_columns = {}, .columns = {}};
    read_relations(instance);
    if (instance.change_table == InvalidOid || instance.current_table == InvalidOid) {
        return std::nullopt;
    }
    read_columns(instance);
    bool found = false;
    scan("instances", "instances_pkey", Int32GetDatum(id), SnapshotSelf, [&](const pg::Row& row) {
        found = true;
        instance.capture = row.get<String>(1);
        instance.enabled = row.get<bool>(2);
        instance.start_lsn = row.get<int64>(3);
        instance.captures_new_columns = row.get<bool>(4);
        instance.excluded_columns = row.get<Strings>(5);
        instance.deferrable_key = row.get<bool>(6);
    });
    if (instance.is_derived()) {
        read_null_keys(instance);
    }
    return found ? std::optional(std::move(instance)) : std::nullopt;
}

Instance get_instance(ObjectId id) {
    std::optional<Instance> instance = find_instance(id);
    if (!instance) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("capture instance {} does not exist", id));
    }
    return std::move(*instance);
}

InstanceState instance_state(ObjectId id) {
    InstanceState state;
    scan("instances", "instances_pkey", Int32GetDatum(id), SnapshotSelf, [&](const pg::Row& row) {
        state = {row.get<String>(1), row.get<bool>(2), row.get<int64>(3)};
    });
    return state;
}

bool uses_triggers(ObjectId id) {
    const InstanceState state = instance_state(id);
    return state.enabled && state.capture == trigger_capture;
}

void save_instance(const Instance& instance) {
    execute("DELETE FROM cdc.instances WHERE object_id = $1", {instance.id});
    execute("DELETE FROM cdc.columns WHERE object_id = $1", {instance.id});
    execute("INSERT INTO cdc.instances VALUES ($1, $2, $3, $4, $5, $6, $7)",
            {instance.id, instance.capture, instance.enabled,
             pg::Value(INT8OID, Int64GetDatum(instance.start_lsn), instance.start_lsn == no_lsn),
             instance.captures_new_columns, instance.excluded_columns, instance.deferrable_key});
    for (const StoredColumn& column : instance.columns) {
        insert("columns",
               {instance.id, column.ordinal, column.name,
                pg::Value(INT4OID, Int32GetDatum(column.key_position), column.key_position == 0), column.ignored,
                column.dropped, pg::Value(INT4OID, Int32GetDatum(column.original_of), column.original_of == 0),
                pg::Value(INT4OID, Int32GetDatum(column.misfit_of), column.misfit_of == 0)});
    }
    invalidate(instance);
}

void set_start_lsn(ObjectId id, Lsn lsn) {
    execute("UPDATE cdc.instances SET start_lsn = $2 WHERE object_id = $1", {id, lsn});
    invalidate(get_instance(id));
}

void mark_stale(ObjectId id, StringView reason) {
    insert("stale_marks", {id, reason, pg::Timestamp{GetCurrentTimestamp()}});
}

bool has_stale_mark(ObjectId id, StringView reason) {
    return !query("SELECT FROM cdc.stale_marks WHERE object_id = $1 AND reason = $2", {id, reason}).empty();
}

Map<ObjectId, String> stale_instances() {
    Map<ObjectId, String> reasons;
    for (const pg::Row& row : query("SELECT object_id, reason FROM cdc.stale_marks")) {
        reasons.emplace(row.get<int32>(0), row.get<String>(1));
    }
    return reasons;
}

std::optional<Staleness> staleness(ObjectId id, Snapshot snapshot) {
    std::optional<Staleness> earliest;
    visit_stale_marks(id, snapshot, [&](TupleTableSlot* mark) {
        const pg::Row row(mark);
        // Version 0.1.0 noted no time.
        const TimestampTz since =
            mark->tts_nvalid > 2 && !row.is_null(2) ? row.get<int64>(2) : GetCurrentTransactionStartTimestamp();
        if (!earliest || since < earliest->since) {
            earliest = {since, row.get<String>(1)};
        }
    });
    return earliest;
}

void clear_stale_marks(ObjectId id, Snapshot snapshot) {
    const Writer marks("stale_marks");
    visit_stale_marks(id, snapshot, [&](TupleTableSlot* mark) { marks.remove(mark->tts_tid); });
}

} // namespace cdc::catalog
