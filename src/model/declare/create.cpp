#include "model/declare/create.hpp"

#include "generated/generate.hpp"
#include "generated/new_objects.hpp"
#include "generated/truncation.hpp"
#include "model/declare/declare.hpp"
#include "model/declare/define.hpp"
#include "model/declare/implied_inputs.hpp"
#include "model/declare/redefine.hpp"
#include "model/engine/basis.hpp"
#include "model/engine/internal_tables.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

Oid table_to_adopt(const catalog::Object& model, const QualifiedName& table) {
    const Oid existing = pg::find_relation(table);
    if (existing == InvalidOid || !kind_of(model).adopts_tables || get_rel_relkind(existing) != RELKIND_RELATION ||
        !catalog::uses_of(existing).empty()) {
        generated::require_schema(table.schema);
        generated::require_free_name(table, "Choose another name for the model.");
        return InvalidOid;
    }
    pg::require_owner(pg::owner_of(existing), text("table {}", table.display()));
    generated::require_schema(table.schema);
    LockRelationOid(existing, ShareRowExclusiveLock);
    return existing;
}

// Columns can be added and retyped, but the same columns must identify the rows.
void require_same_identity(const Leftovers& leftovers, Oid table, const Layout& layout) {
    leftovers.require_fit(table, layout.present_names());
    Vector<int> positions;
    for (const String& name : layout.names(layout.identity())) {
        positions.push_back(get_attnum(table, name.c_str()) - 1);
    }
    if (contains(positions, -1) ||
        pg::find_index(pg::OpenRelation(table, AccessShareLock), {positions.data(), positions.size()}) == InvalidOid) {
        leftovers.refuse("It was made for a definition with another key.");
    }
}

// Takes the views too, unless a table that they read is gone.
void take_over(const Leftovers& leftovers, const Plan& plan) {
    bool has_all_tables = true;
    for (const Layout* layout : plan.layouts()) {
        const Oid table = catalog::find_relation(plan.object.id, layout->role);
        has_all_tables &= table != InvalidOid || is_internal_role(layout->role);
        if (table != InvalidOid && !layout->is_adopted) {
            require_same_identity(leftovers, table, *layout);
        }
    }
    for (const View& view : has_all_tables ? plan.design.views() : Vector<View>()) {
        leftovers.give_view(plan.object.id, view.role, default_name(plan, view.role), view.comment);
    }
}

} // namespace

// Of the leftovers with rows, a dimension's are adopted as they are, and a date dimension's need no history.
catalog::Object create_model(const Request& request, const QualifiedName& table,
                             const std::optional<Leftovers>& leftovers, Vector<ObjectId>* deferred) {
    catalog::Object model{.name = object_name(table), .kind = request.kind, .options = {}, .last_error = {}};
    const bool is_reused =
        leftovers && (!kind_of(model).adopts_tables || (!leftovers->has_rows() && leftovers->is_generated()));
    if (is_reused && model.kind != date_dimension_kind.name) {
        leftovers->require_computable();
    }
    const Oid adopted = is_reused ? InvalidOid : table_to_adopt(model, table);
    const Oid existing = is_reused ? leftovers->table() : adopted;
    const Oid owner = existing != InvalidOid ? pg::owner_of(existing) : GetUserId();
    const Definition definition = define(model, {request, table, owner, nullptr, adopted});
    catalog::insert_object(model);
    if (leftovers) {
        leftovers->give_to(model.id);
    } else if (adopted != InvalidOid) {
        catalog::add_relation(model.id, catalog::role::table, adopted);
        generated::watch_truncation(adopted);
    }
    save_definition(model, definition);
    if (deferred != nullptr) {
        deferred->push_back(model.id);
    } else {
        add_implied_inputs(model, definition, {});
    }

    const pg::RunAs as_owner(owner);
    Plan plan(model);
    if (leftovers) {
        take_over(*leftovers, plan);
    } else if (adopted == InvalidOid) {
        create_table(plan, table);
    }
    note_basis(plan);
    conform_to(plan, definition);
    return model;
}

} // namespace cdc::model
