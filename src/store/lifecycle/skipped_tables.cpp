#include "store/lifecycle/skipped_tables.hpp"

#include "catalog/writer.hpp"
#include "pg/error.hpp"

namespace cdc::store {
namespace {

void visit_skips(Oid table, FunctionRef<void(const pg::IndexScan&)> visit) {
    if (!catalog::has_column("skipped_tables", "relation")) {
        return;
    }
    pg::IndexScan skips(catalog::relation("skipped_tables"), catalog::relation("skipped_tables_relation_idx"),
                        SnapshotSelf);
    skips.seek({{0, BTEqualStrategyNumber, ObjectIdGetDatum(table)}});
    while (skips.next()) {
        visit(skips);
    }
}

pg::Value time_or_null(std::optional<TimestampTz> time) {
    return {TIMESTAMPTZOID, TimestampTzGetDatum(time.value_or(0)), !time};
}

bool speaks_only_of_objects(int sqlstate) {
    constexpr std::array categories{ERRCODE_FEATURE_NOT_SUPPORTED,
                                    ERRCODE_DEPENDENT_PRIVILEGE_DESCRIPTORS_STILL_EXIST,
                                    ERRCODE_TRANSACTION_ROLLBACK,
                                    ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION,
                                    ERRCODE_INSUFFICIENT_RESOURCES,
                                    ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                                    ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE};
    return contains(categories, ERRCODE_TO_CATEGORY(sqlstate)) || sqlstate == ERRCODE_INVALID_PARAMETER_VALUE;
}

} // namespace

std::optional<Skip> find_skip(Oid table) {
    std::optional<Skip> found;
    visit_skips(table, [&](const pg::IndexScan& skips) {
        const pg::Row row = skips.row();
        if (!found || found->retry_at) {
            found = {row.get<String>(1), row.optional<int64>(2), row.get<int32>(3), row.optional<int64>(4)};
        }
    });
    return found;
}

void note_skip(Oid table, const Skip& skip) {
    clear_skip(table);
    catalog::insert("skipped_tables", {pg::Reference{table}, skip.reason, time_or_null(skip.retry_at), skip.failures,
                                       time_or_null(skip.failing_since)});
    CommandCounterIncrement();
}

void clear_skip(Oid table) {
    Vector<ItemPointerData> rows;
    visit_skips(table, [&](const pg::IndexScan& skips) { rows.push_back(skips.slot()->tts_tid); });
    for (const ItemPointerData row : rows) {
        pg::attempt([&] {
            const pg::LocalSettings settings;
            settings.set("lock_timeout", "1ms");
            const pg::LatestSnapshot snapshot;
            catalog::Writer("skipped_tables").remove(row);
        });
        CommandCounterIncrement();
    }
}

void clear_skips_in(Oid schema) {
    for (const pg::Row& row :
         catalog::query("SELECT oid FROM cdc.skipped_tables JOIN pg_class ON oid = relation WHERE relnamespace = $1",
                        {pg::Reference{schema}})) {
        clear_skip(row.get<Oid>(0));
    }
}

Vector<Oid> tables_to_retry(std::size_t limit) {
    pg::IndexScan skips(catalog::relation("skipped_tables"), catalog::relation("skipped_tables_retry_idx"),
                        SnapshotSelf);
    skips.seek({{0, BTLessEqualStrategyNumber, TimestampTzGetDatum(GetCurrentTimestamp())}});
    Vector<Oid> tables;
    while (tables.size() < limit && skips.next()) {
        tables.push_back(skips.row().get<Oid>(0));
    }
    return tables;
}

Vector<Oid> tables_failing_since(TimestampTz instant) {
    Vector<Oid> tables;
    if (catalog::has_column("skipped_tables", "relation")) {
        for (const pg::Row& row : catalog::query(
                 "SELECT DISTINCT relation::oid FROM cdc.skipped_tables WHERE failing_since <= $1 ORDER BY 1",
                 {pg::Timestamp{instant}})) {
            tables.push_back(row.get<Oid>(0));
        }
    }
    return tables;
}

String message_about(const ErrorData& error, Oid table) {
    const StringView message = error.message;
    const std::optional<QualifiedName> name = pg::find_name(table);
    const String prefix = name ? text("cannot capture {}: ", pg::display_name(*name)) : String();
    return message.starts_with(prefix.view()) ? message.substr(prefix.size()) : message;
}

String reason_in(const ErrorData& error, Oid table) {
    if (!speaks_only_of_objects(error.sqlerrcode)) {
        return text("enabling it fails with SQLSTATE {}; cdc_enable_table gives the message",
                    unpack_sql_state(error.sqlerrcode));
    }
    return message_about(error, table);
}

} // namespace cdc::store
