#include "control/ddl/retyped_columns.hpp"

#include "catalog/sink_marks.hpp"
#include "store/schema/shipped_past.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "model/retype/retyping.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/following.hpp"
#include "store/schema/source.hpp"
#include "transform/query/following.hpp"
#include "control/ddl/type_uses.hpp"
#include "pg/alter_table.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace cdc::control {
namespace {

pg::AlterActions actions_of_kind(const AlterTableStmt& alter, AlterTableType kind) {
    return pg::actions_of(reinterpret_cast<const Node*>(&alter), {kind});
}

// The columns whose past a USING clause can read. The command may have dropped some of them since. A column in
// ignore_changes_to has no past, except to its own conversion.
pg::Scope columns_with_past(const AlterTableStmt& alter, const catalog::Instance& instance,
                            const catalog::StoredColumn& own) {
    Strings dropped;
    for (const AlterTableCmd* action : actions_of_kind(alter, AT_DropColumn)) {
        dropped.emplace_back(action->name);
    }
    Vector<pg::Column> columns{own.column()};
    for (const catalog::StoredColumn& column : instance.columns) {
        if (column.ordinal != own.ordinal && !column.ignored && (!column.dropped || contains(dropped, column.name))) {
            columns.push_back(column.column());
        }
    }
    pg::Scope scope;
    scope.add(alter.relation->relname, pg::name_of(instance.source), columns);
    return scope;
}

Vector<store::Retyping> retypings_of(const AlterTableStmt& alter, const catalog::Instance& instance) {
    const Vector<pg::Column> actual = pg::columns_of(instance.source);
    Vector<store::Retyping> retypings;
    for (const AlterTableCmd* action : actions_of_kind(alter, AT_AlterColumnType)) {
        const catalog::StoredColumn* stored = instance.find_column(action->name);
        const pg::Column* column = pg::find_column(actual, action->name);
        if (stored == nullptr || column == nullptr) {
            continue;
        }
        const pg::Conversion conversion = pg::Conversion::as_altered(
            columns_with_past(alter, instance, *stored), 0, castNode(ColumnDef, action->def)->raw_default,
            store::stored_type(instance.source, *column), instance.owner());
        if (!conversion.is_relabeling() || conversion.type() != stored->type) {
            retypings.push_back({stored->ordinal - 1, conversion});
        }
    }
    std::sort(retypings.begin(), retypings.end(), [](const auto& a, const auto& b) { return a.index < b.index; });
    return retypings;
}

void mark_conversions(const AlterTableStmt& alter, const catalog::Instance& instance, const Set<int>& converted) {
    catalog::SinkMark mark{.action = catalog::SinkMark::Action::convert, .until = GetCurrentTimestamp()};
    for (const AlterTableCmd* action : actions_of_kind(alter, AT_AlterColumnType)) {
        if (const catalog::StoredColumn* column = instance.find_column(action->name);
            column != nullptr && converted.contains(column->ordinal - 1) && pg::computes_new_values(*action, 1)) {
            mark.ordinals.push_back(column->ordinal);
            if (column->key_position > 0) {
                store::note_former_keys(instance.id);
            }
        }
    }
    if (!mark.ordinals.empty()) {
        store::require_departed_shipped(instance);
        catalog::mark_for_sinks(instance.id, mark);
    }
}

// The named table and those below it; for a composite type, its tables.
Vector<Oid> tables_retyped_by(const AlterTableStmt& alter) {
    const Oid named = RangeVarGetRelid(alter.relation, NoLock, true);
    Vector<Oid> roots{named};
    if (get_rel_relkind(named) == RELKIND_COMPOSITE_TYPE) {
        std::ranges::copy(tables_of_type(named), std::back_inserter(roots));
    }
    Vector<Oid> tables;
    for (const Oid root : named == InvalidOid ? Vector<Oid>() : roots) {
        const List* tree = find_all_inheritors(root, NoLock, nullptr);
        for (int i = 0; i < list_length(tree); ++i) {
            tables.push_back(list_nth_oid(tree, i));
        }
    }
    return tables;
}

} // namespace

bool follow_retyped_columns(const AlterTableStmt& alter) {
    if (actions_of_kind(alter, AT_AlterColumnType).empty()) {
        return false;
    }
    bool followed = false;
    for (const Oid table : tables_retyped_by(alter)) {
        const std::optional<catalog::Instance> found =
            catalog::find_instance(catalog::find_user(table, catalog::role::source));
        Vector<store::Retyping> retypings =
            found && store::is_followed(*found) ? retypings_of(alter, *found) : Vector<store::Retyping>();
        if (retypings.empty()) {
            continue;
        }
        const auto retype = [&](catalog::Instance& instance) { store::retype_columns(instance, retypings); };
        if (store::follow_or_end(found->id, [&] { store::change_columns(found->id, store::Views::stub, retype); })) {
            model::follow_retyping(found->id, retypings);
            Set<int> converted;
            for (const store::Retyping& retyping : retypings) {
                converted.insert(retyping.index);
            }
            mark_conversions(alter, *found, converted);
            transform::follow_converted_values(found->id, converted);
            recheck_dependents(found->id);
        }
        followed = true;
    }
    return followed;
}

} // namespace cdc::control
