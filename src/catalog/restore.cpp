#include "catalog/restore.hpp"

#include "catalog/object.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "pg/ddl.hpp"

namespace cdc::catalog {
namespace {

// Read without a lock: a writer must not wait for the refresh that ends a restore.
std::optional<bool> sign() {
    if (!is_installed()) {
        return std::nullopt;
    }
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(pg::find_relation({schema, "restored"})));
    if (tuple == nullptr) {
        return std::nullopt;
    }
    const bool populated = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relispopulated;
    ReleaseSysCache(tuple);
    return populated && !IsBinaryUpgrade;
}

void run(const Sql& statement) {
    const pg::RunAs extension(owner());
    pg::start_generating();
    pg::execute(statement);
}

} // namespace

bool is_in_service() {
    return sign().value_or(false);
}

bool is_being_restored() {
    return !sign().value_or(true);
}

void put_in_service() {
    require_own_version();
    if (is_in_service()) {
        return;
    }
    lock_object(turn::to_set_up);
    if (!sign()) {
        run("CREATE MATERIALIZED VIEW cdc.restored AS SELECT true AS restored");
        run("COMMENT ON MATERIALIZED VIEW cdc.restored IS 'Internal: unpopulated while a restore is under way'");
        run("GRANT SELECT ON cdc.restored TO PUBLIC");
    } else if (is_being_restored()) {
        if (!all_objects().empty()) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "this database is only partly restored",
                     {.hint = "Let the restore finish. If it has, run REFRESH MATERIALIZED VIEW cdc.restored."});
        }
        run("REFRESH MATERIALIZED VIEW cdc.restored");
    }
}

} // namespace cdc::catalog
