#include "model/engine/foreign_keys.hpp"

#include "core/names.hpp"
#include "generated/generate.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"
#include "pg/scan.hpp"
#include "store/schema/long_values.hpp"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/inval.h"
}

namespace cdc::model {
namespace {

// The prefix tells the keys that pg_cdc has declared from the owner's, also after a dump.
constexpr StringView declared_prefix = "pg_cdc_";

String declared_name(const Reference& reference) {
    return generated_name(declared_prefix, reference.role, "_fkey");
}

String column_for(const Definition& definition, const Reference& reference) {
    return definition.housekeeping_name(key_column_for(reference.role));
}

bool is_of_star(const StarKey& key, const String& dimension_column) {
    const std::optional<catalog::Object> fact =
        catalog::find_object(catalog::find_user(key.fact_table, catalog::role::table));
    const std::optional<catalog::Object> dimension =
        catalog::find_object(catalog::find_user(key.dimension_table, catalog::role::table));
    if (!fact || !dimension || fact->kind != fact_kind.name) {
        return false;
    }
    const Definition definition = Definition::of(*fact);
    const auto is_its_role = [&](const Reference& reference) {
        return reference.model == dimension->name && column_for(definition, reference) == key.fact_column;
    };
    return std::ranges::any_of(definition.references, is_its_role) &&
           Definition::of(*dimension).key_column() == dimension_column;
}

Vector<StarKey> star_keys_on(Oid table) {
    Map<Oid, Vector<Oid>> triggers; // by constraint
    const pg::OpenRelation relation(table, AccessShareLock);
    for (int i = 0; relation->trigdesc != nullptr && i < relation->trigdesc->numtriggers; ++i) {
        if (const Trigger& trigger = relation->trigdesc->triggers[i];
            RI_FKey_trigger_type(trigger.tgfoid) != RI_TRIGGER_NONE) {
            triggers[trigger.tgconstraint].push_back(trigger.tgoid);
        }
    }
    Vector<StarKey> keys;
    for (const auto& [constraint, its_triggers] : triggers) {
        for (const pg::Row& row : catalog::query(R"(
                SELECT conname::text, conrelid, f.attname::text, confrelid, condeferrable AND confdeltype = 'a',
                       d.attname::text
                FROM pg_constraint c JOIN pg_attribute f ON (f.attrelid, f.attnum) = (conrelid, conkey[1])
                     JOIN pg_attribute d ON (d.attrelid, d.attnum) = (confrelid, confkey[1])
                WHERE c.oid = $1 AND cardinality(conkey) = 1)",
                                                 {pg::Reference{constraint}})) {
            const StarKey key{row.get<String>(0), row.get<Oid>(1),  row.get<String>(2),
                              row.get<Oid>(3),    row.get<bool>(4), its_triggers};
            if (is_of_star(key, row.get<String>(5))) {
                keys.push_back(key);
            }
        }
    }
    return keys;
}

[[noreturn]] void fail_for_strict_key(const StarKey& key) {
    pg::fail(ERRCODE_FOREIGN_KEY_VIOLATION,
             text("foreign key \"{}\" of {} must be DEFERRABLE with ON DELETE NO ACTION for {} to lose a version",
                  key.name, pg::display_name(key.fact_table), pg::display_name(key.dimension_table)),
             {.detail = "The facts on that version are restated later in the same transaction.",
              .hint = "Drop the constraint, and declare the fact with foreign_keys => true."});
}

// Returns the trigger's earlier state. The change needs no lock beyond a writer's, since no other session ever sees it.
char set_firing(Oid trigger, char firing) {
    const pg::OpenRelation triggers(TriggerRelationId, RowExclusiveLock);
    const pg::LatestSnapshot snapshot;
    pg::IndexScan scan(TriggerRelationId, TriggerOidIndexId, snapshot);
    scan.seek({{0, BTEqualStrategyNumber, ObjectIdGetDatum(trigger)}});
    if (!scan.next()) {
        return firing;
    }
    HeapTuple tuple = ExecCopySlotHeapTuple(scan.slot());
    auto* form = reinterpret_cast<Form_pg_trigger>(GETSTRUCT(tuple));
    const char earlier = std::exchange(form->tgenabled, firing);
    CatalogTupleUpdate(triggers, &scan.slot()->tts_tid, tuple);
    CacheInvalidateRelcacheByRelid(form->tgrelid);
    CommandCounterIncrement();
    return earlier;
}

void alter(Oid table, const Sql& action) {
    generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " " + action);
}

// The single rows of a fact have such an index anyway.
void index_sums(Oid table, const String& column) {
    const int position = get_attnum(table, column.c_str());
    if (catalog::query("SELECT FROM pg_index WHERE indrelid = $1 AND indkey[0] = $2 AND indpred IS NULL",
                       {pg::Reference{table}, position})
            .empty()) {
        const pg::RunAs owner(pg::owner_of(table));
        store::create_index(table, sql("CREATE INDEX ON {table} ({column})",
                                       {{"table", pg::name_of(table)}, {"column", Identifier{column}}}));
    }
}

} // namespace

VersionRemovals::VersionRemovals(pg::TableWriter& writer) {
    const Oid table = writer.relation()->rd_id;
    for (const StarKey& key : star_keys_on(table)) {
        if (key.dimension_table == table && key.can_wait) {
            std::ranges::for_each(key.triggers, [&](Oid trigger) { writer.skip_trigger(trigger); });
        } else if (key.dimension_table == table) {
            strict_keys_.push_back(key);
        }
    }
}

void VersionRemovals::require_allowed(int64 version) const {
    for (const StarKey& key : strict_keys_) {
        const pg::RunAs owner(pg::owner_of(key.fact_table));
        if (pg::execute(sql("SELECT FROM {fact} WHERE {column} = $1 LIMIT 1",
                            {{"fact", pg::name_of(key.fact_table)}, {"column", Identifier{key.fact_column}}}),
                        {version}, {.as_table_owner = true}) > 0) {
            fail_for_strict_key(key);
        }
    }
}

void without_key_checks(Oid table, FunctionRef<void()> write) {
    const Vector<StarKey> keys = star_keys_on(table);
    if (keys.empty()) {
        write();
        return;
    }
    Map<Oid, char> earlier;
    for (const StarKey& key : keys) {
        for (const Oid trigger : key.can_wait ? key.triggers : Vector<Oid>()) {
            earlier[trigger] = set_firing(trigger, TRIGGER_DISABLED);
        }
    }
    if (ErrorData* error = pg::attempt(write)) {
        for (const StarKey& key : keys) {
            if (key.dimension_table == table && error->constraint_name != nullptr &&
                key.name == error->constraint_name) {
                fail_for_strict_key(key);
            }
        }
        ReThrowError(error);
    }
    for (const auto& [trigger, firing] : earlier) {
        set_firing(trigger, firing);
    }
}

void drop_unwanted_keys(const catalog::Object& fact, const Definition& definition) {
    const Oid table = catalog::find_relation(fact.id, catalog::role::table);
    if (fact.kind != fact_kind.name) {
        return;
    }
    for (const pg::Row& key : catalog::query(R"(
            SELECT conname::text, confrelid FROM pg_constraint
            WHERE conrelid = $1 AND contype = 'f' AND starts_with(conname, $2))",
                                             {pg::Reference{table}, String(declared_prefix)})) {
        const auto wants_it = [&](const Reference& reference) {
            return declared_name(reference) == key.get<String>(0) &&
                   table_of(dependency(fact, reference.model)) == key.get<Oid>(1);
        };
        if (!definition.settings.has_foreign_keys || std::ranges::none_of(definition.references, wants_it)) {
            alter(table, Sql("DROP CONSTRAINT ") + Identifier{key.get<String>(0)});
        }
    }
}

// A key of the owner's on a role's column stands in for the declared one.
void add_wanted_keys(const catalog::Object& fact) {
    const Definition definition = Definition::of(fact);
    if (!definition.settings.has_foreign_keys) {
        return;
    }
    const Oid table = table_of(fact);
    const Vector<StarKey> present = star_keys_on(table);
    for (const Reference& reference : definition.references) {
        const catalog::Object dimension = dependency(fact, reference.model);
        const String column = column_for(definition, reference);
        if (definition.settings.is_aggregated && kind_of(dimension).is_dimension) {
            index_sums(table, column);
        }
        if (std::ranges::find(present, column, &StarKey::fact_column) == present.end()) {
            alter(table, sql("ADD CONSTRAINT {name} FOREIGN KEY ({column}) REFERENCES {dimension} ({key}) "
                             "DEFERRABLE INITIALLY DEFERRED",
                             {{"name", Identifier{declared_name(reference)}},
                              {"column", Identifier{column}},
                              {"dimension", pg::name_of(table_of(dimension))},
                              {"key", Identifier{Definition::of(dimension).key_column()}}}));
        }
    }
}

} // namespace cdc::model
