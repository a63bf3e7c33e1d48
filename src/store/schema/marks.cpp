#include "store/schema/marks.hpp"

#include "capture/transaction.hpp"
#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "store/schema/key_order.hpp"

namespace cdc::store {
namespace {

// Stale marks have no scopes before ALTER EXTENSION UPDATE.
bool catalog_has_scopes() {
    return catalog::has_column("stale_marks", "scope");
}

pg::Value value_of(MarkCause cause) {
    return {CHAROID, CharGetDatum(static_cast<char>(cause))};
}

void stamp_marks(ObjectId instance, Lsn lsn, int64 /*argument*/) {
    catalog::execute("UPDATE cdc.stale_marks SET lsn = $2 WHERE object_id = $1 AND cause = 'f' AND lsn IS NULL",
                     {instance, lsn});
}

void mark_partition(const catalog::Instance& instance, Oid partition, MarkCause cause, const String& reason) {
    const PartitionScope scope = scope_of(instance, partition);
    catalog::insert("stale_marks", {instance.id, reason, pg::Timestamp{GetCurrentTimestamp()}, value_of(cause),
                                    scope.condition.text(), scope.is_exact, scope.parts, scope.rows});
    CommandCounterIncrement();
}

Vector<Mark> marks_where(ObjectId instance, const Sql& condition) {
    Vector<Mark> marks;
    if (!catalog_has_scopes()) {
        return marks;
    }
    const Sql query = sql(R"(
        SELECT cause, scope, bool_and(is_exact), min(parts), max(rows), lsn FROM cdc.stale_marks
        WHERE object_id = $1 AND {condition} GROUP BY cause, scope, lsn ORDER BY cause IS NOT NULL, min(since))",
                          {{"condition", condition}});
    for (const pg::Row& row : catalog::query(query, {instance})) {
        if (row.is_null(0)) {
            return {Mark{}};
        }
        marks.push_back(
            {static_cast<MarkCause>(row.get<char>(0)),
             {Sql::trusted(row.get<String>(1)), row.get<bool>(2), row.get<Vector<int32>>(3), row.get<double>(4)},
             row.get<int64>(5)});
    }
    return marks;
}

} // namespace

std::optional<String> partition_drop_option(const String& value, const String& capture) {
    if (value == "delete") {
        return std::nullopt;
    }
    if (value != "forget") {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not a value of on_partition_drop", value),
                 {.hint = "Use 'delete' or 'forget'."});
    }
    if (capture != catalog::trigger_capture) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "only a table that triggers capture can forget its partitions",
                 {.hint = "Leave on_partition_drop at 'delete', or use capture => 'trigger'."});
    }
    return value;
}

bool forgets_partitions(ObjectId instance) {
    return catalog::get_object(instance).options.has(on_partition_drop);
}

void mark_attached(const catalog::Instance& instance, Oid partition) {
    mark_partition(instance, partition, MarkCause::attached, "a partition with rows was attached");
}

void mark_removed(const catalog::Instance& instance, Oid partition, const char* reason) {
    if (!forgets_partitions(instance.id)) {
        mark_partition(instance, partition, MarkCause::removed, reason);
        return;
    }
    mark_partition(instance, partition, MarkCause::to_forget,
                   text("{}, and is forgotten once the table and its models have its last changes", reason));
    capture::at_commit(instance.id, stamp_marks);
}

Vector<Mark> marks_to_compare(ObjectId instance) {
    return marks_where(instance, "cause IS DISTINCT FROM 'f'");
}

void take_marks(ObjectId instance, const Mark& mark) {
    catalog::execute(R"(
        UPDATE cdc.stale_marks SET is_taken = true
        WHERE object_id = $1 AND cause IS DISTINCT FROM 'f' AND ($2 OR cause = $3 AND scope = $4))",
                     {instance, mark.cause == MarkCause::other, value_of(mark.cause), mark.scope.condition.text()});
}

std::optional<Mark> taken_mark(ObjectId instance) {
    const Vector<Mark> marks = marks_where(instance, "is_taken");
    return marks.empty() ? std::nullopt : std::optional(marks.front());
}

void return_marks(ObjectId instance) {
    catalog::execute("UPDATE cdc.stale_marks SET is_taken = NULL WHERE object_id = $1 AND is_taken", {instance});
}

void clear_taken_marks(ObjectId instance) {
    catalog::execute("DELETE FROM cdc.stale_marks WHERE object_id = $1 AND is_taken", {instance});
}

Vector<Mark> marks_to_forget(ObjectId instance) {
    return marks_where(instance, "cause = 'f'");
}

void clear_mark_to_forget(ObjectId instance, const Mark& mark) {
    catalog::execute("DELETE FROM cdc.stale_marks WHERE object_id = $1 AND cause = 'f' AND scope = $2 AND lsn = $3",
                     {instance, mark.scope.condition.text(), mark.lsn});
}

void clear_marks_to_compare(ObjectId instance) {
    if (catalog_has_scopes()) {
        catalog::execute("DELETE FROM cdc.stale_marks WHERE object_id = $1 AND cause IS DISTINCT FROM 'f'", {instance});
    } else {
        catalog::clear_stale_marks(instance, pg::LatestSnapshot());
    }
}

void widen_marks(ObjectId instance) {
    if (catalog_has_scopes()) {
        catalog::execute(R"(
            UPDATE cdc.stale_marks SET (scope, is_exact, parts) = ('true', false, '{}')
            WHERE object_id = $1 AND cause IS NOT NULL)",
                         {instance});
    }
}

PartitionScope lock_scope(const catalog::Instance& instance, const PartitionScope& scope) {
    const auto plan = [&](const Sql& condition) {
        pg::execute(rows_where(instance, keys_of(instance, instance.source), condition) + " LIMIT 0", {},
                    {.see = pg::See::latest, .as_table_owner = true});
    };
    ErrorData* error = pg::attempt([&] { plan(scope.condition); });
    if (error == nullptr) {
        return scope;
    }
    if (!contains(std::array{ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION, ERRCODE_DATA_EXCEPTION,
                             ERRCODE_INVALID_SCHEMA_NAME},
                  ERRCODE_TO_CATEGORY(error->sqlerrcode))) {
        ReThrowError(error);
    }
    plan("true");
    return {};
}

Lsn forgotten_through(ObjectId instance) {
    Lsn through = no_lsn;
    if (catalog_has_scopes()) {
        catalog::scan("forgotten", "forgotten_pkey", Int32GetDatum(instance), SnapshotSelf,
                      [&](const pg::Row& row) { through = row.get<int64>(1); });
    }
    return through;
}

void note_forgotten(ObjectId instance, Lsn through) {
    catalog::execute(R"(
        INSERT INTO cdc.forgotten AS f VALUES ($1, $2)
        ON CONFLICT (object_id) DO UPDATE SET through = $2 WHERE f.through < $2)",
                     {instance, through});
}

} // namespace cdc::store
