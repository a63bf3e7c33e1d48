#include "model/fact/references.hpp"

#include "model/fact/snapshot_dates.hpp"
#include "model/dimension/description.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/fact/members.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/kind/kinds.hpp"
#include "model/engine/journal.hpp"
#include "store/schema/marks.hpp"
#include "catalog/relations.hpp"
#include "model/engine/foreign_keys.hpp"
#include "model/dimension/stand_ins.hpp"

namespace cdc::model {
namespace {

Sql single_rows_of(const catalog::Object& fact) {
    return pg::name_of(table_of(fact, role_of_rows(Definition::of(fact))));
}

// A row that is mended in one role may still be an orphan in another.
uint64 write_unchecked(Oid table, const Sql& statement, pg::Parameters parameters = {}) {
    uint64 rows = 0;
    without_key_checks(table, [&] { rows = pg::execute(statement, parameters); });
    return rows;
}

Sql is_orphan(const StarDimension& dimension) {
    return sql("({role} IS NOT NULL AND NOT EXISTS (SELECT FROM {dimension} d WHERE {key} = {role}))",
               {{"dimension", pg::name_of(dimension.table)},
                {"key", column_of("d", dimension.key)},
                {"role", column_of("f", dimension.fact_column)}});
}

// The sums that were on the versions that went join those of the unknown member.
void sum_unknown_again(const catalog::Object& fact, const Star& star, const StarDimension& dimension) {
    Strings keys;
    for (const StarDimension& each : star.dimensions) {
        keys.push_back(each.fact_column);
    }
    if (const Definition definition = Definition::of(fact); definition.settings.every) {
        keys.push_back(definition.housekeeping_name("snapshot_date"));
    }
    Sql sums;
    Strings names = keys;
    for (const String& measure : star.measures) {
        names.push_back(measure);
        sums += sql(", sum({value} ORDER BY {value})", {{"value", Identifier{measure}}});
    }
    const auto run = [&](const char* statement) {
        write_unchecked(star.table, sql(statement, {{"sums_table", pg::name_of(star.table)},
                                                    {"detail", single_rows_of(fact)},
                                                    {"role", column_of("f", dimension.fact_column)},
                                                    {"is_orphan", is_orphan(dimension)},
                                                    {"names", column_list(names)},
                                                    {"keys", column_list(keys)},
                                                    {"sums", sums}}));
    };
    run("DELETE FROM {sums_table} f WHERE {role} = 0 OR {is_orphan}");
    run("INSERT INTO {sums_table} ({names}) SELECT {keys} {sums} FROM {detail} f WHERE {role} = 0 GROUP BY {keys} "
        "ON CONFLICT DO NOTHING");
}

} // namespace

bool has_orphans(const catalog::Object& fact) {
    const Star star = star_of(fact);
    return std::any_of(star.dimensions.begin(), star.dimensions.end(), [&](const StarDimension& dimension) {
        return pg::execute(sql("SELECT count(*) FROM {rows} f WHERE {is_orphan} HAVING count(*) > 0",
                               {{"rows", single_rows_of(fact)}, {"is_orphan", is_orphan(dimension)}})) > 0;
    });
}

void point_orphans_at_unknown(const catalog::Object& fact) {
    const Star star = star_of(fact);
    for (const StarDimension& dimension : star.dimensions) {
        if (write_unchecked(star.table, sql("UPDATE {rows} f SET {role} = 0 WHERE {is_orphan}",
                                            {{"rows", single_rows_of(fact)},
                                             {"role", Identifier{dimension.fact_column}},
                                             {"is_orphan", is_orphan(dimension)}})) == 0) {
            continue;
        }
        Members(catalog::get_object(dimension.id), dimension, true).key_for(make_cells(1), 0);
        if (star.event_time.empty()) {
            sum_unknown_again(fact, star, dimension);
        }
        start_readers_over(fact.id);
    }
}

bool has_forgotten_rows(const catalog::Object& fact) {
    const Vector<ObjectId> reads = catalog::dependencies_of(fact.id);
    return has_expired_snapshots(fact) ||
           std::any_of(reads.begin(), reads.end(), [](ObjectId id) { return store::forgotten_through(id) != no_lsn; });
}

bool move_orphans_within_members(const catalog::Object& fact) {
    const Sql event_time = column_of("f", Definition::of(fact).housekeeping_name("event_time"));
    uint64 moved = 0;
    for (const StarDimension& dimension : star_of(fact).dimensions) {
        const Unread unread(fact.id, dimension.id);
        if (dimension.is_date || !unread.any() || catalog::find_relation(dimension.id, journal_role) == InvalidOid) {
            continue;
        }
        Vector<pg::Column> member;
        for (const Field& part : business_key_of(dimension)) {
            member.push_back({.name = part.name, .type = part.type});
        }
        moved += write_unchecked(table_of(fact), sql(R"(
            UPDATE {rows} f SET {role} = coalesce(
                (SELECT d.{key} FROM {dimension} d WHERE {same} AND d.{start} <= {time} ORDER BY d.{start} DESC LIMIT 1),
                (SELECT d.{key} FROM {dimension} d WHERE {same} ORDER BY d.{start} LIMIT 1), f.{role})
            FROM ({journal}) j WHERE j.hdr__sign < 0 AND j.{key} = f.{role} AND {is_orphan})",
                                                     {{"rows", single_rows_of(fact)},
                                                      {"role", Identifier{dimension.fact_column}},
                                                      {"key", Identifier{dimension.key}},
                                                      {"dimension", pg::name_of(dimension.table)},
                                                      {"same", pg::same_key(member, "d", "j")},
                                                      {"start", Identifier{dimension.start_date}},
                                                      {"time", event_time},
                                                      {"journal", unread.rows()},
                                                      {"is_orphan", is_orphan(dimension)}}));
    }
    if (moved > 0) {
        start_readers_over(fact.id);
    }
    return moved > 0;
}

int64 remove_unused_members(const catalog::Object& dimension) {
    const Definition definition = Definition::of(dimension);
    const StarDimension described = describe_dimension(dimension);
    const Oid owner = pg::owner_of(described.table);
    const auto keys_from = [](Oid role, const Sql& query, pg::Parameters parameters) {
        const pg::RunAs as_role(role);
        return pg::Value(INT8ARRAYOID, pg::query(Sql("SELECT ARRAY(") + query + ")", parameters).front().datum(0));
    };
    pg::Value unused = keys_from(owner,
                                 sql("SELECT {key}::bigint FROM {table} WHERE {is_inferred}",
                                     {{"key", Identifier{described.key}},
                                      {"table", pg::name_of(described.table)},
                                      {"is_inferred", is_inferred(definition, described)}}),
                                 {});
    for (const ObjectId id : catalog::dependents_of(dimension.id)) {
        const catalog::Object fact = catalog::get_object(id);
        for (const StarDimension& role :
             fact.kind == fact_kind.name ? star_of(fact).dimensions : Vector<StarDimension>()) {
            if (role.id == dimension.id) {
                unused = keys_from(catalog::owner_of(fact),
                                   sql("SELECT key FROM unnest($1) u (key) WHERE NOT EXISTS (SELECT FROM {rows} f "
                                       "WHERE {role} = u.key)",
                                       {{"rows", single_rows_of(fact)}, {"role", column_of("f", role.fact_column)}}),
                                   {unused});
            }
        }
    }
    const pg::RunAs as_owner(owner);
    return static_cast<int64>(
        write_unchecked(described.table,
                        sql("DELETE FROM {table} WHERE {key} = ANY ($1)",
                            {{"table", pg::name_of(described.table)}, {"key", Identifier{described.key}}}),
                        {unused}));
}

} // namespace cdc::model
