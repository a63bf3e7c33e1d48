#include "cube/maintain/signs.hpp"

#include "cube/maintain/tables.hpp"
#include "cube/definition/versions.hpp"
#include "generated/generate.hpp"

namespace cdc::cube {
namespace {

constexpr StringView signs_role_prefix = "signs of ";

String signs_role(const Dimension& dimension) {
    return String(signs_role_prefix) + dimension.role;
}

Vector<catalog::RelationUse> needless_signs_tables(const Cube& cube) {
    Vector<catalog::RelationUse> needless;
    for (const catalog::RelationUse& use : catalog::relations_of(cube.object.id)) {
        const auto needs_it = [&](const Dimension& d) { return d.is_signed() && signs_role(d) == use.role; };
        if (use.role.view().starts_with(signs_role_prefix) &&
            std::none_of(cube.dimensions.begin(), cube.dimensions.end(), needs_it)) {
            needless.push_back(use);
        }
    }
    return needless;
}

// A change of sign has to find the cells of a version.
void index_own_table(const Cube& cube, const Dimension& dimension) {
    const Oid table = cube.table();
    const std::array position{get_attnum(table, dimension.fact_column.c_str()) - 1};
    if (pg::find_index(pg::OpenRelation(table, AccessShareLock), position) == InvalidOid) {
        generated::run_as_owner(table,
                                sql("CREATE INDEX ON {table} ({key})",
                                    {{"table", pg::name_of(table)}, {"key", Identifier{dimension.fact_column}}}));
    }
}

} // namespace

Oid signs_table(const Cube& cube, const Dimension& dimension) {
    return catalog::find_relation(cube.object.id, signs_role(dimension));
}

bool has_right_signs_tables(const Cube& cube) {
    return needless_signs_tables(cube).empty() &&
           std::none_of(cube.dimensions.begin(), cube.dimensions.end(), [&](const Dimension& dimension) {
               return dimension.is_signed() && signs_table(cube, dimension) == InvalidOid;
           });
}

void reset_signs(const Cube& cube) {
    generated::drop_relations(needless_signs_tables(cube), false);
    for (const Dimension& dimension : cube.dimensions) {
        if (!dimension.is_signed()) {
            continue;
        }
        if (signs_table(cube, dimension) == InvalidOid) {
            create_side_table(cube, signs_role(dimension), dimension.role + "_signs",
                              "key bigint PRIMARY KEY, sign smallint NOT NULL, sign_now smallint NOT NULL",
                              text("Internal: the versions of {} that {} does not simply add to its total",
                                   dimension.role, cube.object.display()));
        }
        store_signs(cube, dimension, nullptr);
        index_own_table(cube, dimension);
    }
}

Sql changed_signs(const Cube& cube, const Dimension& dimension, const model::Unread* unread) {
    Sql members;
    Sql versions;
    if (unread != nullptr) {
        const pg::Column member{dimension.business_key.front(), dimension.type_of(dimension.business_key.front())};
        members = sql("WHERE EXISTS (SELECT FROM ({rows}) j WHERE {same})",
                      {{"rows", unread->rows()}, {"same", pg::same_key({member}, "j", "d")}});
        versions = sql("WHERE key IN (SELECT key FROM wanted UNION ALL SELECT {key} FROM ({rows}) j)",
                       {{"key", column_of("j", dimension.key)}, {"rows", unread->rows()}});
    }
    return sql(R"(
        WITH wanted AS (
            SELECT {key} AS key, {sign} AS sign, first_value({sign}) OVER ({latest_first}) AS sign_now
            FROM {dimension} d {members})
        SELECT key, coalesce(w.sign, 1) AS sign, coalesce(w.sign_now, 1) AS sign_now
        FROM wanted w FULL JOIN (SELECT * FROM {signs} {versions}) s USING (key)
        WHERE (coalesce(w.sign, 1), coalesce(w.sign_now, 1)) <> (coalesce(s.sign, 1), coalesce(s.sign_now, 1)))",
               {{"key", column_of("d", dimension.key)},
                {"sign", column_of("d", dimension.main_tree()->tree->sign)},
                {"latest_first", latest_first(dimension, "d")},
                {"dimension", pg::name_of(dimension.table)},
                {"members", members},
                {"signs", pg::name_of(signs_table(cube, dimension))},
                {"versions", versions}});
}

void store_signs(const Cube& cube, const Dimension& dimension, const model::Unread* unread) {
    pg::execute(sql(
        R"(
        WITH changed AS ({changed}),
        plain AS (DELETE FROM {signs} WHERE key IN (SELECT key FROM changed WHERE (sign, sign_now) = (1, 1)))
        INSERT INTO {signs} SELECT * FROM changed WHERE (sign, sign_now) <> (1, 1)
        ON CONFLICT (key) DO UPDATE SET sign = excluded.sign, sign_now = excluded.sign_now)",
        {{"changed", changed_signs(cube, dimension, unread)}, {"signs", pg::name_of(signs_table(cube, dimension))}}));
}

} // namespace cdc::cube
