#include "store/schema/erasures.hpp"

#include "catalog/relations.hpp"
#include "generated/dependents.hpp"
#include "generated/generate.hpp"
#include "pg/instants.hpp"
#include "pg/row_store.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::store {
namespace {

Sql on_erasures(const catalog::Instance& instance, const char* pattern, const Sql& argument = {}) {
    return sql(pattern, {{"erasures", pg::name_of(erasures_table(instance))},
                         {"key", column_list(instance.key_names())},
                         {"argument", argument}});
}

void write_erasures(const catalog::Instance& instance, const char* pattern, const Sql& argument,
                    pg::Parameters parameters) {
    if (erasures_table(instance) != InvalidOid) {
        const pg::RunAs owner(instance.owner());
        pg::execute(on_erasures(instance, pattern, argument), parameters, {.see = pg::See::latest});
    }
}

// `rows` is a query for an ordinal, a key and an instant. It has at most one row for each ordinal and key.
void add_erasures(const catalog::Instance& instance, const Sql& rows, pg::Parameters parameters) {
    write_erasures(instance, R"(
        INSERT INTO {erasures} AS e (hdr__ordinal, {key}, hdr__until) {argument}
        ON CONFLICT (hdr__ordinal, {key}) DO UPDATE SET hdr__until = excluded.hdr__until
        WHERE e.hdr__until < excluded.hdr__until)",
                   rows, parameters);
}

bool may_disguise_blanks(const catalog::Instance& instance, const catalog::StoredColumn& column) {
    return changed_original(instance, column) || null_flag_of(instance, column) != nullptr;
}

} // namespace

Oid erasures_table(const catalog::Instance& instance) {
    return catalog::find_relation(instance.id, erasures_role);
}

Oid create_erasures(const catalog::Instance& instance, const QualifiedName& name) {
    const Sql statement = sql(R"(
        CREATE TABLE {name} (hdr__until timestamptz NOT NULL, hdr__ordinal int, {columns}, PRIMARY KEY (hdr__ordinal, {key})))",
                              {{"name", name},
                               {"columns", join_each(instance.key(), std::mem_fn(&pg::Column::declaration))},
                               {"key", column_list(instance.key_names())}});
    const Oid table =
        generated::create_relation(instance.id, erasures_role, instance.owner(), name, statement,
                                   "The columns that cdc_forget has blanked for each key, and until when");
    if (instance.keeps_history()) {
        generated::copy_grants(instance.prior_table, table);
    }
    return table;
}

// Without the table's index, as in the middle of a restore, every column counts as erased.
Vector<const catalog::StoredColumn*> erased_columns(const catalog::Instance& instance) {
    Vector<const catalog::StoredColumn*> columns;
    const Oid table = erasures_table(instance);
    if (table == InvalidOid) {
        return columns;
    }
    const pg::OpenRelation erasures(table, AccessShareLock);
    const Oid index = pg::find_index(erasures, std::array{pg::require_column(erasures, "hdr__ordinal", INT4OID)});
    const pg::LatestSnapshot snapshot;
    std::optional<pg::IndexScan> rows;
    if (index != InvalidOid) {
        rows.emplace(table, index, snapshot);
    }
    for (const catalog::StoredColumn& column : instance.columns) {
        if (column.dropped || (column.key_position > 0 && null_flag_of(instance, column) == nullptr)) {
            continue;
        }
        if (rows) {
            rows->seek({{0, BTEqualStrategyNumber, Int32GetDatum(column.ordinal)}});
        }
        if (!rows || rows->next()) {
            columns.push_back(&column);
        }
    }
    return columns;
}

Sql has_erasure(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias,
                const Sql& time) {
    return sql(R"(EXISTS (
        SELECT FROM {erasures} hdr__e WHERE hdr__e.hdr__ordinal = {ordinal} AND {same_key} AND hdr__e.hdr__until >= {time}))",
               {{"erasures", pg::name_of(erasures_table(instance))},
                {"ordinal", column.ordinal},
                {"same_key", pg::same_key(instance.key(), "hdr__e", alias)},
                {"time", time}});
}

Sql looks_erased(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias) {
    return may_disguise_blanks(instance, column) ? Sql("true")
                                                 : "pg_catalog.num_nulls(" + column_of(alias, column.name) + ") = 1";
}

Sql is_erased(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias,
              const Sql& time) {
    return "(" + looks_erased(instance, column, alias) + " AND " + has_erasure(instance, column, alias, time) + ")";
}

Erasures::Erasures(const catalog::Instance& instance) : instance_(instance), columns_(erased_columns(instance)) {
    if (columns_.empty()) {
        return;
    }
    for (const catalog::StoredColumn* column : columns_) {
        if (may_disguise_blanks(instance, *column)) {
            disguised_.insert(column->ordinal);
        }
    }
    const pg::OpenRelation table(erasures_table(instance), AccessShareLock);
    until_ = pg::require_column(table, "hdr__until", TIMESTAMPTZOID);
    Vector<int> indexed{pg::require_column(table, "hdr__ordinal", INT4OID)};
    for (const pg::Column& part : instance.key()) {
        indexed.push_back(pg::require_column(table, part.name, part.type.type));
    }
    if (const Oid index = pg::find_index(table, {indexed.data(), indexed.size()}); index != InvalidOid) {
        rows_.emplace(table->rd_id, index, GetActiveSnapshot());
    }
}

Vector<int32> Erasures::lacking_in(const capture::Image& row, TimestampTz held_until) {
    Vector<int32> ordinals;
    for (const catalog::StoredColumn* column : columns_) {
        if (!row.nulls[column->ordinal - 1] && !disguised_.contains(column->ordinal)) {
            continue;
        }
        if (rows_) {
            Vector<pg::Bound> bounds{{0, BTEqualStrategyNumber, Int32GetDatum(column->ordinal)}};
            for (const int i : instance_.key_indexes()) {
                bounds.push_back({static_cast<int>(bounds.size()), BTEqualStrategyNumber, row.values[i]});
            }
            rows_->seek({bounds.data(), bounds.size()});
        }
        if (!rows_ || (rows_->next() && rows_->row().get<int64>(until_) >= held_until)) {
            ordinals.push_back(column->ordinal);
        }
    }
    return ordinals;
}

Sql erasures_after(const catalog::Instance& instance, TimestampTz time) {
    return on_erasures(instance, R"(
        SELECT {key}, array_agg(hdr__ordinal) AS hdr__ordinals FROM {erasures} WHERE hdr__until > {argument} GROUP BY {key})",
                       Literal{pg::instant_text(time)});
}

void note_erasure(const catalog::Instance& instance, const Sql& key, const Vector<int32>& ordinals, TimestampTz until) {
    add_erasures(instance, "SELECT o, k.*, $2 FROM unnest($1) o, (" + key + ") k", {ordinals, pg::Timestamp{until}});
}

void remove_erasures(const catalog::Instance& instance, const Sql& is_key) {
    write_erasures(
        instance,
        "DELETE FROM {erasures} WHERE hdr__ordinal = ANY (ARRAY(SELECT generate_series(1, $1))) AND {argument}", is_key,
        {static_cast<int32>(instance.columns.size())});
}

void inherit_erasures(const catalog::Instance& instance, int32 ordinal, const Vector<int32>& inputs) {
    if (erasures_table(instance) != InvalidOid) {
        add_erasures(instance,
                     on_erasures(instance, "SELECT $1, {key}, max(hdr__until) FROM {erasures} "
                                           "WHERE hdr__ordinal = ANY ($2) GROUP BY {key}"),
                     {ordinal, inputs});
    }
}

void rekey_erasures(const catalog::Instance& instance, const Vector<pg::Column>& common) {
    const Oid table = erasures_table(instance);
    if (table == InvalidOid) {
        return;
    }
    Vector<Sql> keys;
    for (const Oid each : {instance.current_table, instance.change_table}) {
        keys.push_back("SELECT " + column_list(instance.key_names()) + " FROM " + pg::name_of(each));
    }
    Vector<pg::Column> columns = instance.key();
    columns.insert(columns.begin(), {"hdr__ordinal", {INT4OID}});
    columns.push_back({"hdr__until", {TIMESTAMPTZOID}});
    pg::RowStore rows(columns);
    const pg::RunAs owner(instance.owner());
    rows.add_all(sql(R"(
        SELECT e.hdr__ordinal, {key}, max(e.hdr__until) FROM {erasures} e JOIN ({keys}) k ON {same_key}
        GROUP BY e.hdr__ordinal, {key})",
                     {{"key", column_list(instance.key_names(), "k")},
                      {"erasures", pg::name_of(table)},
                      {"keys", join(keys, " UNION ALL ")},
                      {"same_key", pg::same_key(common, "e", "k")}}),
                 {.see = pg::See::latest});
    const QualifiedName name = pg::name_of(table);
    generated::drop_relations({{table, instance.id, erasures_role}}, false);
    create_erasures(instance, name);
    pg::execute(on_erasures(instance, "INSERT INTO {erasures} (hdr__ordinal, {key}, hdr__until) TABLE hdr__rows"), {},
                rows.as_table("hdr__rows"));
}

void expire_erasures(const catalog::Instance& instance, TimestampTz time) {
    write_erasures(instance, "DELETE FROM {erasures} WHERE hdr__until < $1", {}, {pg::Timestamp{time}});
}

} // namespace cdc::store
