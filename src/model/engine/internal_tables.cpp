#include "model/engine/internal_tables.hpp"

#include "core/names.hpp"
#include "generated/ddl_locks.hpp"
#include "generated/generate.hpp"
#include "generated/truncation.hpp"
#include "pg/error.hpp"
#include "store/schema/internal_schema.hpp"

extern "C" {
#include "commands/comment.h"
#include "commands/defrem.h"
}

namespace cdc::model {
namespace {

Vector<catalog::RelationUse> internal_tables(ObjectId model) {
    Vector<catalog::RelationUse> tables;
    std::ranges::copy_if(catalog::relations_of(model), std::back_inserter(tables), [](const catalog::RelationUse& use) {
        return get_rel_relkind(use.relation) == RELKIND_RELATION && is_internal_role(use.role);
    });
    return tables;
}

// An orphan is known by pg_cdc's trigger or by its comment, since dropping the extension removes the trigger and a dump
// may leave out the comment.
bool is_orphan(Oid table, Oid owner) {
    const char* comment = GetComment(table, RelationRelationId, 0);
    return get_rel_relkind(table) == RELKIND_RELATION && pg::owner_of(table) == owner &&
           catalog::uses_of(table).empty() &&
           catalog::query("SELECT FROM cdc.leftovers WHERE relation = $1", {pg::Reference{table}}).empty() &&
           (generated::is_watched(table) || (comment != nullptr && StringView(comment).starts_with("Internal: ")));
}

void rename_to(const char* kind, Oid relation, const String& name) {
    generated::run_as_extension(
        sql("ALTER {kind} {relation} RENAME TO {name}",
            {{"kind", Sql::trusted(kind)}, {"relation", pg::name_of(relation)}, {"name", Identifier{name}}}));
}

// The indexes move with their table, so they too need names that no other mart's have.
void move_table(Oid table, const QualifiedName& name) {
    const Oid schema = get_namespace_oid(name.schema.c_str(), false);
    rename_to("TABLE", table, name.name);
    for (const pg::Row& index : catalog::query(R"(
            SELECT indexrelid, indisprimary,
                   (SELECT string_agg(attname, '_' ORDER BY attnum) FROM pg_attribute WHERE attrelid = indexrelid)
            FROM pg_index WHERE indrelid = $1 ORDER BY 1)",
                                               {pg::Reference{table}})) {
        const bool is_primary = index.get<bool>(1);
        const auto columns = index.get<String>(2);
        rename_to("INDEX", index.get<Oid>(0),
                  ChooseRelationName(name.name.c_str(), is_primary ? nullptr : columns.c_str(),
                                     is_primary ? "pkey" : "idx", schema, true));
    }
    generated::run_as_extension(sql("ALTER TABLE {table} SET SCHEMA {schema}",
                                    {{"table", pg::name_of(table)}, {"schema", Identifier{name.schema}}}));
}

} // namespace

bool is_internal_role(StringView role) {
    return !contains(std::array{catalog::role::table, "aggregate", "detail", "validity"}, role);
}

QualifiedName claim_internal_name(ObjectId model, const String& suffix) {
    const Oid own = catalog::find_relation(model, catalog::role::table);
    const QualifiedName table = pg::name_of(own);
    const String schema = store::shared_internal_schema(pg::owner_of(own)).value_or(table.schema);
    for (int number = 1;; ++number) {
        QualifiedName name{schema, generated_name("", table.schema + "_" + table.name,
                                                  number == 1 ? text("__{}", suffix) : text("__{}{}", suffix, number))};
        const Oid namesake = pg::find_relation(name);
        if (namesake == InvalidOid ||
            (is_orphan(namesake, pg::owner_of(own)) && pg::attempt([&] {
                                                           generated::drop_relations({{namesake, 0, {}}}, false);
                                                       }) == nullptr)) {
            return name;
        }
    }
}

void drop_internal_tables(ObjectId model, bool cascade) {
    generated::drop_relations(internal_tables(model), cascade);
}

// A table that can't move works where it is.
void move_internal_tables(ObjectId model) {
    for (const catalog::RelationUse& use : internal_tables(model)) {
        constexpr StringView signs = "signs of ";
        const StringView role = use.role;
        const String suffix = role.starts_with(signs) ? text("{}_signs", role.substr(signs.size())) : use.role;
        if (get_rel_namespace(use.relation) == get_rel_namespace(catalog::find_relation(model, catalog::role::table))) {
            pg::attempt([&] { move_table(use.relation, claim_internal_name(model, suffix)); });
        }
    }
}

void pass_on_owner(ObjectId object, Oid owner) {
    for (const catalog::RelationUse& use : catalog::relations_of(object)) {
        if (use.is_generated() && pg::relation_exists(use.relation) && pg::owner_of(use.relation) != owner) {
            generated::lock_object_for_ddl(object);
            if (const Oid function = generated::function_returning(use.relation); function != InvalidOid) {
                generated::set_function_owner(function, owner);
            }
            generated::set_owner(use.relation, owner);
        }
    }
}

} // namespace cdc::model
