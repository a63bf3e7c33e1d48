#include "cube/query/access.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/rights.hpp"

extern "C" {
#include "utils/rls.h"
}

namespace cdc::cube {
namespace {

bool sees_definition(const Cube& cube) {
    bool is_same = false;
    catalog::scan("objects", "objects_pkey", Int32GetDatum(cube.object.id), GetActiveSnapshot(),
                  [&](const pg::Row& row) { is_same = pg::Json(row.datum(5)) == cube.object.definition; });
    return is_same;
}

// A cube also gains columns by following its star.
bool sees_columns(Oid table) {
    return pg::execute("SELECT FROM pg_class WHERE oid = $1 AND relnatts = $2",
                       {pg::Reference{table}, pg::OpenRelation(table, AccessShareLock)->rd_att->natts},
                       {.see = pg::See::active, .keep_plan = true}) > 0;
}

// Why an object has yet to be filled, looking down through what it reads.
std::optional<pg::Advice> obstacle_to_filling(const catalog::Object& object) {
    check_stack_depth();
    if (object.paused) {
        return pg::Advice{text("The {} is paused.", object.display()), "Call cdc_resume for it, and then cdc_apply."};
    }
    if (!object.last_error.empty()) {
        return pg::Advice{text("The {} is in error.", object.display()), "cdc.status has the error in last_error."};
    }
    for (const ObjectId id : catalog::dependencies_of(object.id)) {
        const std::optional<catalog::Object> input = catalog::find_object(id);
        if (std::optional<pg::Advice> found =
                input && !catalog::read_cursor(id) ? obstacle_to_filling(*input) : std::nullopt) {
            return found;
        }
    }
    return std::nullopt;
}

} // namespace

// The planner's guesses at the rows of a path or a formula run high, and would have it compile a brief query.
ReadingSettings::ReadingSettings() {
    pin_formats();
    set("search_path", "pg_catalog, pg_temp");
    set("jit", "off");
}

// DDL on a cube's tables locks the cube's own table first. A reader therefore waits for that table before it reads the
// definition.
Cube readable_cube(const catalog::Object& object) {
    const Oid table = catalog::find_relation(object.id, catalog::role::table);
    if (!pg::may_select(table)) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, text("permission denied for {}", object.display()));
    }
    LockRelationOid(table, AccessShareLock);
    return Cube(catalog::get_object(object.id));
}

CellSnapshot::CellSnapshot(const Cube& cube) {
    if (sees_definition(cube) && sees_columns(cube.table())) {
        return;
    }
    if (IsolationUsesXactSnapshot()) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 text("{} has been redefined since this transaction took its snapshot", cube.object.display()),
                 {.hint = "Try the transaction again."});
    }
    newer_.emplace();
}

void require_filled(const Cube& cube) {
    if (!catalog::read_cursor(cube.object.id, GetActiveSnapshot())) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} has yet to be filled", cube.object.display()),
                 obstacle_to_filling(cube.object)
                     .value_or(pg::Advice{"It has not been applied since it was declared.",
                                          "Call cdc_apply, or wait for the worker."}));
    }
}

Vector<Cuboid> readable_cuboids(const Cube& cube) {
    std::optional<Vector<Cuboid>> cuboids = cuboids_of(cube);
    if (!cuboids) {
        pg::fail(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            text("{} has yet to follow a change to its star", cube.object.display()),
            obstacle_to_filling(cube.object).value_or(pg::Advice{.hint = "Call cdc_apply, or wait for the worker."}));
    }
    // An aggregate would add up the rows that a policy hides.
    const bool has_policy = check_enable_rls(cube.table(), InvalidOid, true) == RLS_ENABLED;
    cuboids->erase(std::remove_if(cuboids->begin() + 1, cuboids->end(),
                                  [&](const Cuboid& cuboid) { return has_policy || !pg::may_select(cuboid.table); }),
                   cuboids->end());
    return std::move(*cuboids);
}

} // namespace cdc::cube
