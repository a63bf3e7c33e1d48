#include "control/ddl/extension_drop.hpp"

#include "catalog/access.hpp"
#include "catalog/version.hpp"
#include "generated/generate.hpp"
#include "store/views/gate.hpp"

namespace cdc::control {

bool drops_extension(Node* statement) {
    const auto* drop = reinterpret_cast<DropStmt*>(statement);
    if (!IsA(statement, DropStmt) || (drop->removeType != OBJECT_EXTENSION && drop->removeType != OBJECT_SCHEMA)) {
        return false;
    }
    Strings names;
    for (int i = 0; i < list_length(drop->objects); ++i) {
        names.emplace_back(static_cast<::String*>(list_nth(drop->objects, i))->sval);
    }
    return !catalog::query(R"(
        SELECT FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace
        WHERE extname = 'pg_cdc' AND CASE WHEN $1 THEN extname ELSE nspname END = ANY ($2)
          AND pg_has_role($3, CASE WHEN $1 THEN extowner ELSE nspowner END, 'USAGE'))",
                           {drop->removeType == OBJECT_EXTENSION, names, pg::Reference{GetUserId()}})
                .empty();
}

// The views of version 0.1.0 need nothing.
void let_views_outlast_extension() {
    if (!catalog::version_conflict().empty()) {
        return;
    }
    store::lift_gates(0);
    for (const pg::Row& statement : catalog::query("SELECT cdc.parting_statements()")) {
        generated::run_as_extension(Sql::trusted(statement.get<String>(0)));
    }
}

} // namespace cdc::control
