#include "cube/maintain/tables.hpp"

#include "generated/row_marks.hpp"
#include "core/names.hpp"
#include "cube/definition/partials.hpp"
#include "pg/error.hpp"
#include "generated/dependents.hpp"
#include "generated/generate.hpp"
#include "model/engine/internal_tables.hpp"

namespace cdc::cube {
namespace {

constexpr const char* aggregate_role = "aggregate";

// Names with their declarations. The keys are the columns that are NOT NULL.
Vector<std::pair<String, Sql>> wanted_columns(const Cube& cube, Combination dimensions) {
    Vector<std::pair<String, Sql>> columns;
    for (const String& key : key_columns(cube, dimensions)) {
        const auto dimension = std::find_if(cube.dimensions.begin(), cube.dimensions.end(),
                                            [&](const Dimension& each) { return each.fact_column == key; });
        const Sql type = dimension == cube.dimensions.end() ? Sql("smallint") : dimension->key_type().declaration();
        columns.emplace_back(key, Sql(Identifier{key}) + " " + type + " NOT NULL");
    }
    for (const Partial& partial : partials_of(cube)) {
        columns.emplace_back(partial.name(cube), Sql(Identifier{partial.name(cube)}) + " " + partial.type());
    }
    return columns;
}

Sql table_body(const Cube& cube, Combination dimensions) {
    return sql(
        "{columns}, PRIMARY KEY ({key})",
        {{"columns", join_each(wanted_columns(cube, dimensions), [](const auto& column) { return column.second; })},
         {"key", column_list(key_columns(cube, dimensions))}});
}

// The free space lets a cell's update stay on its page.
Sql create_statement(const QualifiedName& name, const Sql& body) {
    return sql("CREATE TABLE {name} ({body}) WITH (fillfactor = 90)", {{"name", name}, {"body", body}});
}

bool has_keys(const Vector<pg::Column>& columns, const Strings& keys) {
    return std::all_of(columns.begin(), columns.end(),
                       [&](const pg::Column& column) { return column.not_null == contains(keys, column.name); }) &&
           std::all_of(keys.begin(), keys.end(), [&](const String& key) { return pg::find_column(columns, key); });
}

// The dimensions of an aggregate. Nothing if the aggregate has a key that the cube has lost, or has every dimension
// that the cube still has.
std::optional<Combination> combination_of(const Cube& cube, Oid aggregate) {
    const Vector<pg::Column> columns = pg::columns_of(aggregate);
    Combination dimensions = 0;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        dimensions |= pg::find_column(columns, cube.dimensions[i].fact_column) == nullptr ? 0 : only(i);
    }
    return has_keys(columns, key_columns(cube, dimensions)) ? std::optional(dimensions) : std::nullopt;
}

// The keys of the fact's attributes whose types have changed.
Strings retyped_keys(const Cube& cube, const Vector<pg::Column>& columns) {
    Strings names;
    for (const Dimension& dimension : cube.dimensions) {
        if (const pg::Column* key = pg::find_column(columns, dimension.fact_column);
            key != nullptr && key->type != dimension.key_type()) {
            names.push_back(key->name);
        }
    }
    return names;
}

bool fits(const Cube& cube, const Vector<Partial>& partials, const Cuboid& cuboid) {
    const Vector<pg::Column> columns = pg::columns_of(cuboid.table);
    return has_keys(columns, key_columns(cube, cuboid.dimensions)) && retyped_keys(cube, columns).empty() &&
           std::all_of(partials.begin(), partials.end(),
                       [&](const Partial& partial) { return pg::find_column(columns, partial.name(cube)); });
}

// Only the aggregates that the active snapshot sees: a later aggregate would look empty to that snapshot.
Vector<Oid> aggregate_tables(const Cube& cube) {
    Vector<Oid> tables;
    catalog::scan("relations", "relations_object_idx", Int32GetDatum(cube.object.id), GetActiveSnapshot(),
                  [&](const pg::Row& row) {
                      if (row.get<String>(2) == aggregate_role) {
                          tables.push_back(row.get<Oid>(0));
                      }
                  });
    const auto is_gone = [](Oid table) {
        LockRelationOid(table, AccessShareLock);
        return !pg::relation_exists(table);
    };
    tables.erase(std::remove_if(tables.begin(), tables.end(), is_gone), tables.end());
    return tables;
}

void sort_finest_first(Vector<Cuboid>& cuboids) {
    std::sort(cuboids.begin(), cuboids.end(),
              [](const Cuboid& a, const Cuboid& b) { return a.dimensions > b.dimensions; });
}

// DELETE rather than TRUNCATE, so that readers go on seeing the old cells.
void reset_table(const Cube& cube, const Cuboid& cuboid) {
    const generated::Generating owner(pg::owner_of(cuboid.table));
    const Sql table = pg::name_of(cuboid.table);
    generated::note_rewrite(cuboid.table);
    pg::execute("DELETE FROM " + table);
    for (const String& key : retyped_keys(cube, pg::columns_of(cuboid.table))) {
        pg::execute("ALTER TABLE " + table + " DROP COLUMN " + Identifier{key});
    }

    const auto wanted = wanted_columns(cube, cuboid.dimensions);
    const Vector<pg::Column> columns = pg::columns_of(cuboid.table);
    const Strings keys = key_columns(cube, cuboid.dimensions);
    Vector<Sql> actions;
    if (const String key = pg::primary_key_of(cuboid.table).constraint; !key.empty() && !has_keys(columns, keys)) {
        actions.push_back(Sql("DROP CONSTRAINT ") + Identifier{key});
    }
    for (const pg::Column& column : columns) {
        if ((column.not_null || Partial::is_name(cube, column.name)) &&
            std::none_of(wanted.begin(), wanted.end(), [&](const auto& kept) { return kept.first == column.name; })) {
            actions.push_back(Sql("DROP COLUMN ") + Identifier{column.name});
        }
    }
    for (const auto& [name, declaration] : wanted) {
        if (pg::find_column(columns, name) == nullptr) {
            actions.push_back("ADD COLUMN " + declaration);
        }
    }
    if (!has_keys(columns, keys)) {
        actions.push_back("ADD PRIMARY KEY (" + column_list(keys) + ")");
    }
    if (!actions.empty()) {
        pg::execute("ALTER TABLE " + table + " " + join(actions));
    }
}

// Passes over the columns that the table lacks.
void rename_columns(Oid table, const Strings& from, const Strings& to) {
    const generated::Generating owner(pg::owner_of(table));
    for (std::size_t i = 0; i < from.size(); ++i) {
        if (from[i] != to[i] && get_attnum(table, from[i].c_str()) != InvalidAttrNumber) {
            generated::note_rewrite(table);
            pg::execute(sql("ALTER TABLE {table} RENAME COLUMN {from} TO {to}",
                            {{"table", pg::name_of(table)}, {"from", Identifier{from[i]}}, {"to", Identifier{to[i]}}}));
        }
    }
}

QualifiedName name_beside(const Cube& cube, const String& suffix) {
    const QualifiedName own = pg::name_of(cube.table());
    generated::require_schema(own.schema);
    QualifiedName name{own.schema, generated_name("", own.name + "_" + suffix, "")};
    for (int number = 2; pg::find_relation(name) != InvalidOid; ++number) {
        name.name = generated_name("", own.name + "_" + suffix, text("_{}", number));
    }
    return name;
}

Cuboid create_aggregate(const Cube& cube, Combination dimensions) {
    const Strings roles = cube.roles(dimensions);
    return {create_side_table(cube, aggregate_role, roles.empty() ? "total" : String("by_") + join(roles, "_"),
                              table_body(cube, dimensions),
                              text("The cells of {} {}", cube.object.display(),
                                   roles.empty() ? "in total" : String("by ") + join(roles))),
            dimensions};
}

} // namespace

Strings dimension_columns(const Cube& cube, Combination dimensions) {
    Strings names;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        if (covers(dimensions, only(i))) {
            names.push_back(cube.dimensions[i].fact_column);
        }
    }
    return names;
}

Strings key_columns(const Cube& cube, Combination dimensions) {
    Strings names = dimension_columns(cube, dimensions);
    if (dimensions != cube.all_dimensions()) {
        names.insert(names.end(), {cube.housekeeping.sign, cube.housekeeping.sign_now});
    }
    return names;
}

std::optional<Vector<Cuboid>> cuboids_of(const Cube& cube) {
    Vector<Cuboid> cuboids{{cube.table(), cube.all_dimensions()}};
    for (const Oid table : aggregate_tables(cube)) {
        const std::optional<Combination> dimensions = combination_of(cube, table);
        if (!dimensions) {
            return std::nullopt;
        }
        cuboids.push_back({table, *dimensions});
    }
    sort_finest_first(cuboids);
    const Vector<Partial> partials = partials_of(cube);
    const bool all_fit =
        std::all_of(cuboids.begin(), cuboids.end(), [&](const Cuboid& cuboid) { return fits(cube, partials, cuboid); });
    return all_fit ? std::optional(cuboids) : std::nullopt;
}

Vector<Combination> stored_combinations(const Cube& cube) {
    Vector<Combination> stored;
    if (has_keys(pg::columns_of(cube.table()), key_columns(cube, cube.all_dimensions()))) {
        for (const Oid table : aggregate_tables(cube)) {
            if (const std::optional<Combination> dimensions = combination_of(cube, table)) {
                stored.push_back(*dimensions);
            }
        }
    }
    return stored;
}

// Row estimates can be stale, so they decide only between cuboids of which neither covers the other.
Cuboid smallest_covering(const Vector<Cuboid>& cuboids, Combination dimensions) {
    Cuboid smallest = cuboids.front();
    double fewest = std::numeric_limits<double>::infinity();
    for (const Cuboid& cuboid : cuboids) {
        const auto is_coarser = [&](const Cuboid& other) {
            return other.dimensions != cuboid.dimensions && covers(cuboid.dimensions, other.dimensions) &&
                   covers(other.dimensions, dimensions);
        };
        if (!covers(cuboid.dimensions, dimensions) || std::any_of(cuboids.begin(), cuboids.end(), is_coarser)) {
            continue;
        }
        if (const double rows = pg::estimated_rows(cuboid.table); rows < fewest) {
            smallest = cuboid;
            fewest = rows;
        }
    }
    return smallest;
}

void create_own_table(const Cube& cube, const QualifiedName& name) {
    generated::create_relation(
        cube.object.id, catalog::role::table, GetUserId(), name,
        create_statement(name, table_body(cube, cube.all_dimensions())),
        text("A cube that pg_cdc keeps from {}; read it with cdc_query_cube", cube.fact.display()));
}

void require_distinct_columns(const Cube& cube) {
    Strings names = dimension_columns(cube, cube.all_dimensions());
    for (const Partial& partial : partials_of(cube)) {
        if (!partial.source.empty()) {
            names.push_back(partial.name(cube));
        }
    }
    for (const String& name : cube.housekeeping.all()) {
        if (contains(names, name)) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("{} would have two columns \"{}\"", cube.object.display(), name),
                     {.hint = "Choose another name in column_names."});
        }
        names.push_back(name);
    }
}

// Renames by way of the default names, so that two columns can swap their names.
void rename_housekeeping(const Cube& cube, const Housekeeping& earlier) {
    if (earlier.all() == cube.housekeeping.all()) {
        return;
    }
    const pg::LatestSnapshot snapshot;
    Vector<Oid> tables = aggregate_tables(cube);
    tables.insert(tables.begin(), cube.table());
    for (const Oid table : tables) {
        rename_columns(table, earlier.all(), Housekeeping().all());
        rename_columns(table, Housekeeping().all(), cube.housekeeping.all());
    }
}

Cuboid reset_own_table(const Cube& cube) {
    const Cuboid own{cube.table(), cube.all_dimensions()};
    reset_table(cube, own);
    return own;
}

Vector<Cuboid> reset_aggregates(const Cube& cube, const Vector<Combination>& chosen) {
    Vector<Cuboid> cuboids;
    for (const Oid table : aggregate_tables(cube)) {
        const std::optional<Combination> dimensions = combination_of(cube, table);
        const auto drop = [&] { generated::drop_relations({{table, cube.object.id, aggregate_role}}, false); };
        if (!dimensions) {
            drop();
        } else if (contains(chosen, *dimensions) || pg::attempt(drop) != nullptr) {
            cuboids.push_back({table, *dimensions});
            reset_table(cube, cuboids.back());
        }
    }
    for (const Combination dimensions : chosen) {
        if (std::none_of(cuboids.begin(), cuboids.end(),
                         [&](const Cuboid& kept) { return kept.dimensions == dimensions; })) {
            cuboids.push_back(create_aggregate(cube, dimensions));
        }
    }
    sort_finest_first(cuboids);
    return cuboids;
}

void follow_owner(const Cube& cube) {
    const Oid owner = pg::owner_of(cube.table());
    for (const catalog::RelationUse& use : catalog::relations_of(cube.object.id)) {
        if (pg::owner_of(use.relation) != owner) {
            generated::set_owner(use.relation, owner);
        }
    }
}

Oid create_side_table(const Cube& cube, StringView role, const String& suffix, const Sql& columns,
                      const String& comment) {
    const QualifiedName name =
        model::is_internal_role(role) ? model::claim_internal_name(cube.object.id, suffix) : name_beside(cube, suffix);
    const Oid table = generated::create_relation(cube.object.id, role, pg::owner_of(cube.table()), name,
                                                 create_statement(name, columns), comment);
    generated::copy_grants(cube.table(), table);
    return table;
}

} // namespace cdc::cube
