#include "job/flow/table_sql.hpp"

extern "C" {
#include "rewrite/rewriteHandler.h"
#include "utils/ruleutils.h"
}

namespace cdc::job {
namespace {

Sql input_column(std::size_t column) {
    return column_of("s", Input::column_name(column));
}

} // namespace

TableSql::TableSql(const Flow& flow, Oid table, const Mapping& mapping)
    : flow_(flow), relation_(table), mapping_(mapping), table_(pg::name_of(table)) {}

Sql TableSql::unless_ignored(std::size_t column, const Sql& otherwise) const {
    if (!flow_.ignore_value) {
        return input_column(column);
    }
    return sql("CASE WHEN {n} = ANY (s.ignored) THEN {otherwise} ELSE {value} END",
               {{"n", column}, {"otherwise", otherwise}, {"value", input_column(column)}});
}

// For a column without a default, the input's own NULL serves, which has the right type.
Sql TableSql::default_of(std::size_t column) const {
    const pg::Column& target = mapping_.to[column];
    Node* value = build_column_default(pg::OpenRelation(relation_, AccessShareLock), target.position + 1);
    return value == nullptr ? input_column(column) : Sql::trusted(deparse_expression(value, NIL, false, false));
}

Sql TableSql::same_key() const {
    const auto equal = [&](std::size_t i) {
        const pg::Column& column = mapping_.to[i];
        return column_of("t", column.name) + " " + pg::equality_operator(column.type.type) + " " + input_column(i);
    };
    return join_each(mapping_.key, equal, " AND ");
}

Sql TableSql::insert() const {
    Vector<Sql> names;
    Vector<Sql> values;
    for (std::size_t i = 0; i < mapping_.size(); ++i) {
        names.emplace_back(Identifier{mapping_.to[i].name});
        values.push_back(unless_ignored(i, default_of(i)));
    }
    return sql("INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {input} s",
               {{"table", table_}, {"names", join(names)}, {"values", join(values)}, {"input", input_}});
}

// Values are compared as they are stored, since not every type has an equality.
Sql TableSql::update(const Vector<std::size_t>& columns) const {
    const auto old_value = [&](std::size_t i) { return column_of("t", mapping_.to[i].name); };
    const auto new_value = [&](std::size_t i) { return unless_ignored(i, old_value(i)); };
    const auto assignment = [&](std::size_t i) { return Sql(Identifier{mapping_.to[i].name}) + " = " + new_value(i); };
    return sql(R"(UPDATE {table} t SET {assignments} FROM {input} s
        WHERE {same_key} AND pg_catalog.record_image_ne(ROW({old}), ROW({new})) RETURNING 1)",
               {{"table", table_},
                {"assignments", join_each(columns, assignment)},
                {"input", input_},
                {"same_key", same_key()},
                {"old", join_each(columns, old_value)},
                {"new", join_each(columns, new_value)}});
}

// One statement, so that rows may refer to each other in any order.
Sql TableSql::upsert() const {
    const Strings own_key = flow_.update_key_columns ? Strings() : pg::primary_key_of(relation_).columns;
    Vector<std::size_t> columns;
    for (std::size_t i = 0; i < mapping_.size(); ++i) {
        if (!contains(mapping_.key, i) && !contains(own_key, mapping_.to[i].name)) {
            columns.push_back(i);
        }
    }
    return sql(R"(WITH updated AS (
        {update}),
    inserted AS (
        {insert}
        WHERE NOT EXISTS (SELECT FROM {table} t WHERE {same_key}) RETURNING 1)
    SELECT (SELECT count(*) FROM updated), (SELECT count(*) FROM inserted))",
               {{"update", columns.empty() ? Sql("SELECT WHERE false") : update(columns)},
                {"insert", insert()},
                {"table", table_},
                {"same_key", same_key()}});
}

Sql TableSql::find_duplicate() const {
    return sql(R"(SELECT concat_ws(', ', {key}), min(line), max(line) FROM {input} s
    GROUP BY {key} HAVING count(*) > 1 ORDER BY 2 LIMIT 1)",
               {{"key", join_each(mapping_.key, input_column)}, {"input", input_}});
}

Sql TableSql::count_missing() const {
    return sql(R"(SELECT (SELECT count(*) FROM {table}), count(*) FROM {table} t
    WHERE NOT EXISTS (SELECT FROM {input} s WHERE {same_key}))",
               {{"table", table_}, {"input", input_}, {"same_key", same_key()}});
}

Sql TableSql::delete_missing() const {
    return sql("DELETE FROM {table} t WHERE NOT EXISTS (SELECT FROM {input} s WHERE {same_key})",
               {{"table", table_}, {"input", input_}, {"same_key", same_key()}});
}

} // namespace cdc::job
