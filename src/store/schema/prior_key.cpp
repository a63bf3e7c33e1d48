#include "store/schema/prior_key.hpp"

#include "pg/scan.hpp"
#include "generated/generate.hpp"

extern "C" {
#include "catalog/pg_constraint.h"
#include "commands/tablecmds.h"
}

namespace cdc::store {
namespace {

constexpr const char* end_constraint = "pg_cdc_has_end";

void alter_prior(const catalog::Instance& instance, const char* action) {
    generated::run_as_owner(instance.prior_table, Sql("ALTER TABLE ") + pg::name_of(instance.prior_table) + " " +
                                                      sql(action, {{"constraint", Identifier{end_constraint}}}));
}

// The indexes on just the key and the end.
Vector<Oid> key_indexes_of_prior(const catalog::Instance& instance, bool unique) {
    Strings columns = instance.key_names();
    columns.emplace_back("hdr__to_timestamp");
    Vector<Oid> indexes;
    for (const pg::Row& row : catalog::query(R"(
            SELECT indexrelid FROM pg_index
            WHERE indrelid = $1 AND indisunique = $2 AND indisvalid AND indpred IS NULL AND $3 = ARRAY(
                SELECT attname::text FROM unnest(indkey) WITH ORDINALITY k (attnum, place)
                LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (indrelid, k.attnum) ORDER BY place)
            ORDER BY 1)",
                                             {pg::Reference{instance.prior_table}, unique, columns})) {
        indexes.push_back(row.get<Oid>(0));
    }
    return indexes;
}

} // namespace

void begin_prior_key(const catalog::Instance& instance) {
    if (instance.keeps_history() && !lacks_prior_key(instance.prior_table) &&
        key_indexes_of_prior(instance, true).empty()) {
        alter_prior(instance, "ADD CONSTRAINT {constraint} CHECK (hdr__to_timestamp IS NOT NULL) NOT VALID");
    }
}

bool lacks_prior_key(Oid prior_table) {
    return prior_table != InvalidOid && get_relation_constraint_oid(prior_table, end_constraint, true) != InvalidOid;
}

bool advance_prior_key(const catalog::Instance& instance) {
    if (key_indexes_of_prior(instance, true).empty()) {
        alter_prior(instance, "VALIDATE CONSTRAINT {constraint}");
        generated::run_as_extension(
            sql("CREATE UNIQUE INDEX ON {table} ({key}, hdr__to_timestamp)",
                {{"table", pg::name_of(instance.prior_table)}, {"key", column_list(instance.key_names())}}));
        return true;
    }
    if (ConditionalLockRelationOid(instance.prior_table, AccessExclusiveLock)) {
        alter_prior(instance, "ALTER hdr__to_timestamp SET NOT NULL");
        alter_prior(instance, "DROP CONSTRAINT {constraint}");
        for (const Oid index : key_indexes_of_prior(instance, false)) {
            const char* name = get_rel_name(index);
            generated::run_as_owner(instance.prior_table, Sql("DROP INDEX ") + pg::name_of(index));
            RenameRelationInternal(key_indexes_of_prior(instance, true).front(), name, true, true);
            CommandCounterIncrement();
        }
    }
    return false;
}

} // namespace cdc::store
