#include "store/lifecycle/uncaptured.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/following.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/schema/source.hpp"

namespace cdc::store {
namespace {

// What triggers would object to in a table. The caller holds a lock on it.
String defect_of(Oid table) {
    const CaptureMethod& method = method_named(catalog::trigger_capture);
    const ErrorData* error = pg::try_out([&] {
        check_capturable(table, method);
        method.check_key(table, method.default_key(table), {}, InvalidOid);
    });
    return error == nullptr ? "it has not been enabled" : reason_in(*error, table);
}

String reason_for(Oid table, bool is_locked) {
    if (const std::optional<FollowedSchema> schema = find_followed_schema(get_rel_namespace(table))) {
        if (std::optional<String> reason = reason_to_leave(*schema, table)) {
            return std::move(*reason);
        }
        if (std::optional<Skip> skip = find_skip(table)) {
            return std::move(skip->reason);
        }
    }
    return reason_left_uncaptured(table).value_or(is_locked ? defect_of(table) : "another transaction is altering it");
}

// Whether the role $1 is told of the table c in the schema n.
Sql is_shown_to_user() {
    return R"((pg_has_role($1, c.relowner, 'USAGE') OR pg_has_role($1, n.nspowner, 'USAGE')
               OR pg_has_role($1, 'pg_monitor', 'USAGE')
               OR has_table_privilege($1, c.oid, 'SELECT, INSERT, UPDATE, DELETE')))";
}

} // namespace

// It waits for no migration, and keeps no lock. So a table may be dropped while it is looked at.
void for_each_uncaptured_table(FunctionRef<void(Oid table, const String& reason)> visit) {
    const Vector<pg::Row> tables = catalog::query(sql(R"(
        WITH captured AS (
            SELECT relation::oid FROM cdc.relations JOIN cdc.instances USING (object_id) WHERE role = 'source' AND enabled)
        SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f') AND NOT c.relispartition
          AND NOT EXISTS (SELECT FROM captured WHERE relation = c.oid)
          AND n.oid IN (SELECT relnamespace FROM pg_class JOIN captured ON relation = oid
                        UNION SELECT oid FROM pg_namespace JOIN cdc.follows ON schema_name = nspname::text)
          AND {is_shown}
        ORDER BY n.nspname, c.relname)",
                                                      {{"is_shown", is_shown_to_user()}}),
                                                  {pg::Reference{GetUserId()}});
    for (const pg::Row& row : tables) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const auto table = row.get<Oid>(0);
        std::optional<String> reason;
        ErrorData* error = pg::try_out([&] {
            const bool is_locked = ConditionalLockRelationOid(table, AccessShareLock);
            if (is_application_table(table)) {
                reason = reason_for(table, is_locked);
            }
        });
        if (error != nullptr && pg::relation_exists(table)) {
            ReThrowError(error);
        }
        if (reason) {
            visit(table, *reason);
        }
    }
}

Vector<QualifiedName> tables_that_fail(TimestampTz since) {
    const Sql name_if_shown =
        "SELECT nspname::text, relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE c.oid = $2 AND " +
        is_shown_to_user();
    Vector<QualifiedName> names;
    for (const Oid table : tables_failing_since(since)) {
        for (const pg::Row& row : catalog::query(name_if_shown, {pg::Reference{GetUserId()}, pg::Reference{table}})) {
            if (schema_following(table) && !is_captured(table)) {
                names.push_back({row.get<String>(0), row.get<String>(1)});
            }
        }
    }
    return names;
}

} // namespace cdc::store
