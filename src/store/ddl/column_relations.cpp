#include "store/ddl/column_relations.hpp"

#include "capture/change_table.hpp"
#include "generated/generate.hpp"
#include "store/schema/constant_key.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/shared_values.hpp"
#include "store/views/objects.hpp"
#include "store/remote/remote_feed.hpp"
#include "store/ddl/lookup_indexes.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::store {

Strings ColumnRelation::columns_for(const catalog::StoredColumn& column) const {
    Strings names;
    if (is_type && column.name == constant_key) {
        return names;
    }
    if (holds_runs ? get_attnum(relation, column.name.c_str()) != InvalidAttrNumber
                   : !only_live_columns || !column.dropped) {
        names.push_back(column.name);
    }
    if (const std::optional<String> old = capture::old_value_column(column); old && has_old_values) {
        names.push_back(*old);
    }
    return names;
}

Sql ColumnRelation::retyping(const String& name, const pg::ColumnType& type, const Sql& value) const {
    return sql("ALTER {word} {name} TYPE {type} {using}", {{"word", word()},
                                                           {"name", Identifier{name}},
                                                           {"type", type.declaration()},
                                                           {"using", has_rows ? Sql("USING ") + value : Sql()}});
}

void ColumnRelation::drop_unfit_indexes(const String& name, Oid type) const {
    drop_lookup_indexes(relation, name, type);
    const bool has_order = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf != InvalidOid;
    for (const pg::Row& row :
         catalog::query(R"(
            SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = c.relam
            WHERE indrelid = $1 AND NOT indisunique AND $2 = ANY (indkey) AND (NOT $3 OR amname IN ('hash', 'spgist')))",
                        {pg::Reference{relation}, int32{get_attnum(relation, name.c_str())}, has_order})) {
        generated::run_as_owner(relation, Sql("DROP INDEX ") + pg::name_of(row.get<Oid>(0)));
    }
}

void ColumnRelation::alter(const Vector<Sql>& actions) const {
    if (!actions.empty()) {
        generated::run_as_owner(relation, Sql("ALTER ") + generated::kind_and_name(relation) + " " + join(actions));
    }
}

Vector<ColumnRelation> column_relations_of(const catalog::Instance& instance) {
    Vector<ColumnRelation> relations;
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        if (const char kind = get_rel_relkind(use.relation); has_stored_columns(use) && kind != RELKIND_VIEW) {
            relations.push_back({use.relation, kind == RELKIND_RELATION, kind == RELKIND_COMPOSITE_TYPE,
                                 use.relation == instance.change_table, use.role == role::as_of_type,
                                 is_role_of_runs(use.role) || use.role == erasures_role});
        }
    }
    return relations;
}

bool has_stored_columns(const catalog::RelationUse& use) {
    return use.is_generated() && (!contains(remote_roles, use.role) || use.role == role::remote_feed);
}

} // namespace cdc::store
