#include "store/views/leftovers.hpp"

#include "generated/generate.hpp"
#include "core/names.hpp"

extern "C" {
#include "storage/bufmgr.h"
}

namespace cdc::store {

Leftovers::Leftovers(const QualifiedName& pending_table, const String& instance, Oid owner) : owner_(owner) {
    const Oid pending = pg::find_relation(pending_table);
    if (!is_leftover(pending) || get_rel_relkind(pending) != RELKIND_FOREIGN_TABLE) {
        return;
    }
    // Only the view of the change feed is named after the instance. It reads the log table, which is named like the
    // pending table.
    const String stem = pending_table.name.view().substr(0, pending_table.name.view().rfind("__"));
    exist_ =
        catalog::query(R"(
        SELECT FROM pg_class log JOIN pg_depend d ON (d.refclassid, d.refobjid) = (log.tableoid, log.oid)
        JOIN pg_rewrite r ON (d.classid, d.objid) = (r.tableoid, r.oid) JOIN pg_class feed ON feed.oid = r.ev_class
        WHERE (log.relname, log.relnamespace) = ($1::name, $2) AND feed.relnamespace = 'cdc'::regnamespace
          AND feed.relname <> $3::name)",
                       {stem + "__log", pg::Reference{get_rel_namespace(pending)}, generated_name("", instance, "_ct")})
            .empty();
}

Oid Leftovers::find(const QualifiedName& name) const {
    const Oid relation = exist_ ? pg::find_relation(name) : InvalidOid;
    return is_leftover(relation) ? relation : InvalidOid;
}

void Leftovers::drop_table(const QualifiedName& name) const {
    if (const Oid table = find(name); table != InvalidOid) {
        generated::drop_relations({{table, 0, {}}}, false);
    }
}

bool Leftovers::is_leftover(Oid relation) const {
    return relation != InvalidOid && pg::owner_of(relation) == owner_ && catalog::uses_of(relation).empty() &&
           (!RELKIND_HAS_STORAGE(get_rel_relkind(relation)) ||
            RelationGetNumberOfBlocks(pg::OpenRelation(relation, AccessExclusiveLock)) == 0);
}

} // namespace cdc::store
