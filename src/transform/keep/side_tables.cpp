#include "transform/keep/side_tables.hpp"

#include "generated/generate.hpp"
#include "pg/error.hpp"
#include "transform/algebra/evaluation.hpp"
#include "transform/keep/bad_keys.hpp"
#include "transform/query/input_indexes.hpp"
#include "transform/query/key_index.hpp"
#include "model/engine/internal_tables.hpp"

namespace cdc::transform {
namespace {

constexpr const char* progress_role = "progress";
constexpr const char* bad_keys_role = "bad_keys";

String totals_role(std::size_t index) {
    return text("totals_{}", index + 1);
}

Oid require_table(ObjectId transform, const char* role) {
    const Oid table = catalog::find_relation(transform, role);
    if (table == InvalidOid) {
        pg::fail(ERRCODE_UNDEFINED_TABLE,
                 text("{} has lost one of its side tables", catalog::get_object(transform).display()),
                 {.hint = "Declare it again, passing replace => true."});
    }
    return table;
}

class SideTableMaker {
public:
    explicit SideTableMaker(const catalog::Object& transform) : transform_(transform) {}

    // Room on each page lets an update skip the index.
    Oid make(const String& role, const Sql& columns, const char* comment) const {
        const QualifiedName name = model::claim_internal_name(transform_.id, role);
        const Oid table = generated::create_relation(
            transform_.id, role, catalog::owner_of(transform_), name,
            sql("CREATE TABLE {name} ({columns}) WITH (fillfactor = 85)", {{"name", name}, {"columns", columns}}),
            text("Internal: {} of {}", comment, transform_.display()));
        generated::run_as_owner(table, sql("ALTER TABLE {name} REPLICA IDENTITY FULL", {{"name", name}}));
        return table;
    }

    Oid make_keyed(const String& role, const Vector<pg::Column>& columns, std::size_t key_size,
                   const char* comment) const {
        const Oid table =
            make(role, join_each(columns, [](const pg::Column& column) { return column.declaration(); }), comment);
        generated::run_as_extension(
            sql("CREATE INDEX ON {table} {terms}",
                {{"table", pg::name_of(table)}, {"terms", key_index_terms({columns.data(), key_size})}}));
        return table;
    }

private:
    const catalog::Object& transform_;
};

} // namespace

std::optional<Progress> read_progress(ObjectId transform) {
    const Vector<pg::Row> rows = pg::query(sql(R"(
            SELECT first::timestamptz, instant::timestamptz, since::timestamptz, last_change::timestamptz,
                   read_through::int8, is_holding_back::bool, rows::int8, bad_keys::int8, failure::text, basis::text,
                   is_outdated::bool, fingerprint::int8, redefined_through::int8, tables_read::text[]
            FROM {table})",
                                               {{"table", pg::name_of(require_table(transform, progress_role))}}),
                                           {}, {.see = pg::See::active});
    if (rows.empty()) {
        return std::nullopt;
    }
    const pg::Row& row = rows.front();
    int next = 0;
    return Progress{row.get<int64>(next++),  row.get<int64>(next++),  row.get<int64>(next++), row.get<int64>(next++),
                    row.get<int64>(next++),  row.get<bool>(next++),   row.get<int64>(next++), row.get<int64>(next++),
                    row.get<String>(next++), row.get<String>(next++), row.get<bool>(next++),  row.get<int64>(next++),
                    row.get<int64>(next++),  row.get<Strings>(next++)};
}

void write_progress(ObjectId transform, const Progress& progress) {
    pg::execute(sql(R"(
        WITH earlier AS (DELETE FROM {table})
        INSERT INTO {table} VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14))",
                    {{"table", pg::name_of(require_table(transform, progress_role))}}),
                {pg::Timestamp{progress.first}, pg::Timestamp{progress.instant}, pg::Timestamp{progress.since},
                 pg::Timestamp{progress.last_change}, progress.read_through, progress.is_holding_back, progress.rows,
                 progress.bad_keys, progress.failure, progress.basis, progress.is_outdated, progress.fingerprint,
                 progress.redefined_through, progress.tables_read},
                {.see = pg::See::latest});
}

void mark_outdated(ObjectId transform) {
    const Oid table = require_table(transform, progress_role);
    const pg::RunAs owner(pg::owner_of(table));
    pg::execute(sql("UPDATE {table} SET is_outdated = true", {{"table", pg::name_of(table)}}), {},
                {.see = pg::See::latest});
}

Oid bad_keys_table(ObjectId transform) {
    return require_table(transform, bad_keys_role);
}

Vector<Oid> totals_tables(ObjectId transform) {
    Vector<Oid> tables;
    while (const Oid table = catalog::find_relation(transform, totals_role(tables.size()))) {
        tables.push_back(table);
    }
    return tables;
}

void remake_side_tables(const catalog::Object& transform, const Definition& definition, const ResolvedQuery& query) {
    const Vector<StateShape> totals = definition.every ? Vector<StateShape>() : state_shapes(query);
    if (!definition.every) {
        index_inputs(query);
    }
    Vector<catalog::RelationUse> old_tables;
    for (const catalog::RelationUse& use : catalog::relations_of(transform.id)) {
        if (use.role == bad_keys_role || use.role.view().starts_with("totals_")) {
            old_tables.push_back(use);
        }
    }
    if (!old_tables.empty()) {
        generated::drop_relations(old_tables, false);
    }
    const SideTableMaker maker(transform);
    if (catalog::find_relation(transform.id, progress_role) == InvalidOid) {
        maker.make(progress_role, R"(
            first timestamptz, instant timestamptz, since timestamptz, last_change timestamptz, read_through int8,
            is_holding_back bool, rows int8, bad_keys int8, failure text, basis text, is_outdated bool,
            fingerprint int8, redefined_through int8, tables_read text[])",
                   "the progress");
    }
    const ResultShape shape(query);
    maker.make_keyed(bad_keys_role, bad_key_columns(shape), shape.key.size(), "the keys with bad data");
    for (std::size_t i = 0; i < totals.size(); ++i) {
        const Oid table = maker.make_keyed(totals_role(i), totals[i].columns, totals[i].key_size, "running totals");
        index_long_values(table, {totals[i].columns.front().name}); // a join finds a group by its key
    }
}

void delete_rows(Oid table) {
    pg::execute(Sql("DELETE FROM ONLY ") + pg::name_of(table), {}, {.see = pg::See::latest, .as_table_owner = true});
}

} // namespace cdc::transform
