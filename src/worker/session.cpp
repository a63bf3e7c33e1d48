#include "worker/session.hpp"

#include "pg/value.hpp"

extern "C" {
#include "catalog/pg_db_role_setting.h"
#include "postmaster/bgworker.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
}

namespace cdc::worker {
namespace {

struct Setting {
    const char* name;
    const char* value;
};

constexpr auto background_settings = std::to_array<Setting>({
    {"role", "none"},
    {"default_transaction_isolation", "read committed"},
    {"default_transaction_read_only", "off"},
    {"default_transaction_deferrable", "off"},
    {"statement_timeout", "0"},
    {"transaction_timeout", "0"},
    {"idle_in_transaction_session_timeout", "0"},
    {"idle_session_timeout", "0"},
    {"exit_on_error", "off"},
    {"session_replication_role", "origin"},
});

constexpr auto worker_settings = std::to_array<Setting>({
    {"search_path", "pg_catalog, pg_temp"},
    {"lock_timeout", "2s"}, // one locked table must not hold up the others
    {"row_security", "on"},
    {"jit", "off"},
    {"max_parallel_workers_per_gather", "0"}, // parallel workers would take the slots of other databases
    {"max_parallel_maintenance_workers", "0"},
    {"default_tablespace", ""},
    {"default_table_access_method", "heap"},
    {"standard_conforming_strings", "on"},
    {"array_nulls", "on"},
    {"transform_null_equals", "off"},
});

void override_settings(std::span<const Setting> settings) {
    for (const Setting& setting : settings) {
        if (GetConfigOption(setting.name, true, false) != nullptr) { // older servers lack some of these settings
            SetConfigOption(setting.name, setting.value, PGC_SUSET, PGC_S_OVERRIDE);
        }
    }
}

} // namespace

void connect_to(Oid database) {
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
    override_settings(background_settings);
    override_settings(worker_settings);
}

void connect_as(Oid database, Oid owner, bool can_log_in) {
    BackgroundWorkerInitializeConnectionByOid(database, can_log_in ? owner : InvalidOid, 0);
    override_settings(background_settings);
    if (!can_log_in) {
        StartTransactionCommand();
        SetConfigOption("session_authorization", GetUserNameFromId(owner, false), PGC_SUSET, PGC_S_OVERRIDE);
        CommitTransactionCommand();
    }
}

Strings database_settings() {
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(MyDatabaseId));
    ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(InvalidOid));
    Relation table = table_open(DbRoleSettingRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(table, DbRoleSettingDatidRolidIndexId, true, nullptr, 2, keys.data());
    HeapTuple row = systable_getnext(scan);
    bool is_null = true;
    const Datum array =
        row == nullptr ? 0 : heap_getattr(row, Anum_pg_db_role_setting_setconfig, table->rd_att, &is_null);
    Strings settings = is_null ? Strings() : pg::from_datum<Strings>(array);
    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return settings;
}

bool turn_background_off(const Strings& settings) {
    constexpr StringView prefix = "pg_cdc.background=";
    return std::any_of(settings.begin(), settings.end(), [&](const String& setting) {
        bool is_on = true;
        return pg_strncasecmp(setting.c_str(), prefix.data(), prefix.size()) == 0 &&
               parse_bool(setting.c_str() + prefix.size(), &is_on) && !is_on;
    });
}

} // namespace cdc::worker
