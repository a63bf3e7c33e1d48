#include "store/schema/shared_values.hpp"

#include "generated/dependents.hpp"
#include "generated/generate.hpp"
#include "pg/error.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;

constexpr StringView runs_role = "values of column ";
constexpr int64 runs_per_step = 1000;

String role_of_runs(int index) {
    return text("{}{}", runs_role, index + 1);
}

Sql on_runs(const Instance& instance, const SharedColumn& column, const char* pattern, const Sql& keys = {}) {
    return sql(pattern, {{"runs", pg::name_of(column.table)},
                         {"value", Identifier{instance.columns[column.index].name}},
                         {"key", column_list(instance.key_names())},
                         {"keys", keys},
                         {"current", pg::name_of(instance.current_table)},
                         {"of_current", pg::same_key(instance.key(), "c", "r")},
                         {"of_prior", pg::same_key(instance.key(), "r", "p")},
                         {"of_keys", pg::same_key(instance.key(), "r", "k")},
                         {"rows", runs_per_step}});
}

constexpr pg::QueryOptions on_latest_runs{.see = pg::See::latest};

} // namespace

Vector<SharedColumn> shared_columns(const Instance& instance) {
    if (instance.keeps_history()) {
        LockRelationOid(instance.prior_table, AccessShareLock);
    }
    Vector<SharedColumn> columns;
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        if (is_role_of_runs(use.role)) {
            columns.push_back({pg_strtoint32(use.role.c_str() + runs_role.size()) - 1, use.relation});
        }
    }
    return columns;
}

bool is_role_of_runs(StringView role) {
    return role.starts_with(runs_role);
}

SharedColumn create_runs(const Instance& instance, int index, const QualifiedName& name) {
    const catalog::StoredColumn& stored = instance.columns[index];
    const Sql statement = sql(
        R"(
        CREATE TABLE {name} (hdr__first timestamptz NOT NULL, hdr__last timestamptz NOT NULL, {key},
                             hdr__has_versions boolean NOT NULL, hdr__is_open boolean NOT NULL, {value}))",
        {{"name", name},
         {"key", join_each(instance.key(), [](const pg::Column& part) { return part.declaration() + " NOT NULL"; })},
         {"value", stored.column().declaration()}});
    const SharedColumn column{index,
                              generated::create_relation(instance.id, role_of_runs(index), instance.owner(), name,
                                                         statement, "Large values that versions have in common")};
    generated::run_as_extension(on_runs(instance, column, "CREATE UNIQUE INDEX ON {runs} ({key}, hdr__first)"));
    generated::run_as_extension(
        on_runs(instance, column, "CREATE INDEX ON {runs} (hdr__has_versions, hdr__last) WHERE NOT hdr__is_open"));
    const Oid key_index = linitial_oid(RelationGetIndexList(pg::OpenRelation(column.table, NoLock)));
    generated::run_as_owner(column.table,
                            on_runs(instance, column, "ALTER TABLE {runs} REPLICA IDENTITY USING INDEX ") +
                                Identifier{get_rel_name(key_index)});
    if (instance.keeps_history()) {
        generated::copy_grants(instance.prior_table, column.table);
    }
    return column;
}

void drop_runs(const Instance& instance, const SharedColumn& column) {
    generated::drop_relations({{column.table, instance.id, role_of_runs(column.index)}}, false);
}

Sql value_in_run(const Instance& instance, const SharedColumn& column) {
    return on_runs(instance, column, R"((
        SELECT CASE WHEN r.hdr__is_open THEN (SELECT c.{value} FROM {current} c WHERE {of_current}) ELSE r.{value} END
        FROM (SELECT * FROM {runs} r WHERE {of_prior} AND r.hdr__first <= p.hdr__to_timestamp
              ORDER BY r.hdr__first DESC LIMIT 1) r
        WHERE r.hdr__last >= p.hdr__to_timestamp))");
}

void close_runs(const Instance& instance) {
    const pg::RunAs owner(instance.owner());
    for (const SharedColumn& column : shared_columns(instance)) {
        pg::execute(on_runs(instance, column, R"(
            UPDATE {runs} r SET hdr__is_open = false, {value} = c.{value} FROM {current} c
            WHERE r.hdr__is_open AND {of_current})"),
                    {}, on_latest_runs);
    }
}

void release_runs(const Instance& instance, const Sql& keys, Lsn first_change) {
    const pg::RunAs owner(instance.owner());
    for (const SharedColumn& column : shared_columns(instance)) {
        pg::execute(on_runs(instance, column, R"(
            WITH found AS MATERIALIZED (
                SELECT r.* FROM ({keys}) k, LATERAL (SELECT ctid AS place, hdr__last FROM {runs} r WHERE {of_keys} OFFSET 0) r),
            unused AS (DELETE FROM {runs} WHERE ctid = ANY (ARRAY(SELECT place FROM found WHERE hdr__last < $1)))
            UPDATE {runs} r SET hdr__has_versions = false, hdr__is_open = false,
                {value} = CASE WHEN hdr__is_open THEN (SELECT c.{value} FROM {current} c WHERE {of_current}) ELSE r.{value} END
            WHERE ctid = ANY (ARRAY(SELECT place FROM found WHERE hdr__last >= $1)))",
                            keys),
                    {pg::Timestamp{first_change}}, {.see = pg::See::latest, .as_table_owner = true});
    }
}

bool remove_runs(const Instance& instance, TimestampTz changes_gone, TimestampTz versions_gone) {
    bool has_more = false;
    for (const SharedColumn& column : shared_columns(instance)) {
        const pg::RunAs owner(instance.owner());
        pg::prefer_indexes(owner.settings());
        const Sql statement = on_runs(instance, column, R"(
            DELETE FROM {runs} WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM {runs} WHERE NOT hdr__is_open AND hdr__has_versions = $1 AND hdr__last <= $2 LIMIT {rows})))");
        for (const bool has_versions : {false, true}) {
            const TimestampTz limit = has_versions ? std::min(changes_gone, versions_gone) : changes_gone;
            has_more |= pg::execute(statement, {has_versions, pg::Timestamp{limit}}) == runs_per_step;
        }
    }
    return has_more;
}

Runs::Positions::Positions(const Instance& instance, const SharedColumn& column) {
    const pg::OpenRelation table(column.table, AccessShareLock);
    for (const pg::Column& part : instance.key()) {
        indexed.push_back(pg::require_column(table, part.name, part.type.type));
    }
    indexed.push_back(pg::require_column(table, "hdr__first", TIMESTAMPTZOID));
    last = pg::require_column(table, "hdr__last", TIMESTAMPTZOID);
    has_versions = pg::require_column(table, "hdr__has_versions", BOOLOID);
    is_open = pg::require_column(table, "hdr__is_open", BOOLOID);
    value = pg::require_column(table, instance.columns[column.index].name, instance.columns[column.index].type.type);
    index = pg::find_index(table, {indexed.data(), indexed.size()});
    if (index == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} has lost the index on its key", pg::display_name(column.table)),
                 {.hint = text("Create a unique index on ({}, hdr__first).", join(instance.key_names()))});
    }
}

Runs::Runs(const Instance& instance, const SharedColumn& column, Snapshot snapshot)
    : positions_(instance, column), key_(instance.key_indexes()), bounds_(key_.size() + 1),
      rows_(column.table, positions_.index, snapshot) {}

std::optional<Run> Runs::find(const capture::Image& key, TimestampTz time) {
    int part = 0;
    for (const int i : key_) {
        if (key.nulls[i]) {
            return std::nullopt;
        }
        bounds_[part] = {part, BTEqualStrategyNumber, key.values[i]};
        ++part;
    }
    bounds_[part] = {part, BTLessEqualStrategyNumber, TimestampTzGetDatum(time)};
    rows_.seek({bounds_.data(), bounds_.size()});
    if (!rows_.next(BackwardScanDirection)) {
        return std::nullopt;
    }
    const pg::Row row = rows_.row();
    return Run{row.get<int64>(positions_.indexed.back()),
               row.get<int64>(positions_.last),
               row.get<bool>(positions_.has_versions),
               row.get<bool>(positions_.is_open),
               {row.datum(positions_.value), row.is_null(positions_.value)}};
}

const pg::NewRow& Runs::write(const pg::NewRow& row, const capture::Image& key, const Run& run) const {
    for (std::size_t part = 0; part < key_.size(); ++part) {
        row.set(positions_.indexed[part], key.values[key_[part]], key.nulls[key_[part]]);
    }
    row.set(positions_.indexed.back(), TimestampTzGetDatum(run.first));
    row.set(positions_.last, TimestampTzGetDatum(run.last));
    row.set(positions_.has_versions, BoolGetDatum(run.has_versions));
    row.set(positions_.is_open, BoolGetDatum(run.is_open));
    row.set(positions_.value, run.value.value, run.value.isnull);
    return row;
}

} // namespace cdc::store
