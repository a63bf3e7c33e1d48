#include "generated/row_marks.hpp"

#include "catalog/sink_marks.hpp"
#include "generated/generate.hpp"
#include "generated/truncation.hpp"

extern "C" {
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
}

namespace cdc::generated {
namespace {

constexpr const char* row_trigger = "pg_cdc_sink";
constexpr int16 row_events = TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;

Sql on_trigger(const char* pattern, const char* trigger, Oid table) {
    return sql(pattern, {{"trigger", Identifier{trigger}}, {"table", pg::name_of(table)}});
}

bool always_fires(Oid table, const char* name, int16 type, StringView function) {
    const std::optional<pg::TriggerFacts> trigger = pg::find_trigger(table, name, pg::LatestSnapshot());
    return trigger && trigger->firing == TRIGGER_FIRES_ALWAYS && trigger->type == type && !trigger->has_condition &&
           get_func_namespace(trigger->function) == get_namespace_oid(catalog::schema, false) &&
           get_func_name(trigger->function) == function;
}

bool notes_truncation(Oid table) {
    return always_fires(table, truncation_trigger, TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE, "note_truncate");
}

} // namespace

bool marks_rows(Oid table) {
    return always_fires(table, row_trigger, row_events, "mark_row") && notes_truncation(table);
}

void start_marking_rows(Oid table) {
    run_as_extension(on_trigger("CREATE OR REPLACE TRIGGER {trigger} AFTER INSERT OR UPDATE OR DELETE ON {table} "
                                "FOR EACH ROW EXECUTE FUNCTION cdc.mark_row()",
                                row_trigger, table));
    run_as_owner(table, on_trigger("ALTER TABLE {table} ENABLE ALWAYS TRIGGER {trigger}", row_trigger, table));
    if (!notes_truncation(table)) {
        unwatch_truncation(table);
        watch_truncation(table);
    }
}

void stop_marking_rows(Oid table) {
    if (get_trigger_oid(table, row_trigger, true) != InvalidOid) {
        run_as_owner(table, on_trigger("DROP TRIGGER {trigger} ON {table}", row_trigger, table));
    }
}

void note_rewrite(Oid table) {
    if (const ObjectId id = catalog::find_user(table, catalog::role::table); id != 0) {
        catalog::ship_again(id, catalog::SinkMark::Action::replace);
    }
}

} // namespace cdc::generated
