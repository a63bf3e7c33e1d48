#include "catalog/access.hpp"

#include "pg/error.hpp"
#include "pg/role.hpp"

extern "C" {
#include "catalog/index.h"
}

namespace cdc::catalog {
namespace {

constexpr pg::QueryOptions latest_rows{.see = pg::See::latest, .keep_plan = true};

// Each captured commit and each read of a live view asks for several relations, so the last answers are kept until a
// relation or a schema changes.
struct KnownRelation {
    NameData name;
    Oid relation;
};

std::array<KnownRelation, 16> known_relations;
std::size_t known_count = 0;
bool is_known_installed = false;
uint64 name_changes = 0; // 0 until they are watched

void watch_names() {
    name_changes = 1;
    for (const int cache : {RELNAMENSP, NAMESPACENAME, FOREIGNDATAWRAPPERNAME}) {
        CacheRegisterSyscacheCallback(
            cache,
            [](Datum, int, uint32) {
                known_count = 0;
                is_known_installed = false;
                ++name_changes;
            },
            0);
    }
}

Oid find(const char* name) {
    for (const KnownRelation& known : std::span(known_relations.data(), known_count)) {
        if (*NameStr(known.name) == *name && std::strcmp(NameStr(known.name), name) == 0) {
            return known.relation;
        }
    }
    if (name_changes == 0) {
        watch_names();
    }
    const uint64 seen = name_changes;
    const Oid namespace_id = get_namespace_oid(schema, true);
    const Oid found = namespace_id == InvalidOid ? InvalidOid : get_relname_relid(name, namespace_id);
    if (found != InvalidOid && seen == name_changes) {
        known_count %= known_relations.size();
        KnownRelation& known = known_relations[known_count++];
        namestrcpy(&known.name, name);
        known.relation = found;
    }
    return found;
}

} // namespace

// Anyone who may create a schema could make a cdc.objects where the extension is absent, but not this wrapper.
bool is_installed() {
    if (is_known_installed) {
        return true;
    }
    const uint64 seen = name_changes;
    const bool is_there =
        SearchSysCacheExists1(FOREIGNDATAWRAPPERNAME, CStringGetDatum("pg_cdc")) && find("objects") != InvalidOid;
    is_known_installed = is_there && seen == name_changes;
    return is_there;
}

Oid relation(const char* name) {
    const Oid found = find(name);
    if (found == InvalidOid) {
        pg::fail(ERRCODE_UNDEFINED_TABLE, text("the catalog of pg_cdc has no relation cdc.{}", name));
    }
    return found;
}

bool has_column(const char* table, const char* column) {
    return get_attnum(find(table), column) != InvalidAttrNumber;
}

Oid owner() {
    return pg::owner_of(relation("objects"));
}

uint64 execute(const Sql& statement, pg::Parameters parameters) {
    const pg::RunAs extension(owner());
    return pg::execute(statement, parameters, latest_rows);
}

Vector<pg::Row> query(const Sql& statement, pg::Parameters parameters) {
    const pg::RunAs extension(owner());
    return pg::query(statement, parameters, latest_rows);
}

void scan(const char* table, const char* index, Datum key, Snapshot snapshot, pg::RowVisitor visit) {
    pg::IndexScan rows(relation(table), relation(index), snapshot);
    rows.seek({{0, BTEqualStrategyNumber, key}});
    while (rows.next()) {
        visit(rows.row());
    }
}

void hold_positions() {
    LockRelationOid(relation("commits"), AccessShareLock);
    LockRelationOid(relation("cursors"), AccessShareLock);
}

} // namespace cdc::catalog
