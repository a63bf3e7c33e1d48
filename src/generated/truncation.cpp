#include "generated/truncation.hpp"

#include "generated/generate.hpp"
#include "pg/relation.hpp"

extern "C" {
#include "commands/trigger.h"
}

namespace cdc::generated {
namespace {

Sql on_trigger(const char* pattern, Oid table) {
    return sql(pattern, {{"trigger", Identifier{truncation_trigger}}, {"table", pg::name_of(table)}});
}

} // namespace

bool is_watched(Oid table) {
    return get_trigger_oid(table, truncation_trigger, true) != InvalidOid;
}

void watch_truncation(Oid relation) {
    if (get_rel_relkind(relation) == RELKIND_RELATION && !is_watched(relation)) {
        run_as_extension(on_trigger(
            "CREATE TRIGGER {trigger} BEFORE TRUNCATE ON {table} EXECUTE FUNCTION cdc.note_truncate()", relation));
        run_as_owner(relation, on_trigger("ALTER TABLE {table} ENABLE ALWAYS TRIGGER {trigger}", relation));
    }
}

void unwatch_truncation(Oid relation) {
    if (is_watched(relation)) {
        run_as_owner(relation, on_trigger("DROP TRIGGER {trigger} ON {table}", relation));
    }
}

} // namespace cdc::generated
