#include "model/declare/redefine.hpp"

#include "catalog/cursor.hpp"
#include "catalog/sink_marks.hpp"
#include "model/base/model.hpp"
#include "model/declare/declare.hpp"
#include "model/declare/define.hpp"
#include "model/declare/implied_inputs.hpp"
#include "model/declare/lost_columns.hpp"
#include "model/engine/basis.hpp"
#include "model/engine/journal.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/engine/problems.hpp"
#include "model/engine/provenance.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

void require_no_way_back(const catalog::Object& model, ObjectId reads, Set<ObjectId>& seen) {
    check_stack_depth();
    if (reads == model.id) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, text("{} cannot be built on itself", model.display()));
    }
    if (seen.insert(reads).second) {
        for (const ObjectId further : catalog::dependencies_of(reads)) {
            require_no_way_back(model, further, seen);
        }
    }
}

// Reshaping notes the sources' new types. The basis is then outdated, since the stored hashes are of the old types.
void reconform_to(Plan& plan, const Definition& earlier) {
    const Strings types = earlier.state.read_types;
    const bool is_retyped = types != plan.design.stages.front().timelines->read_types() &&
                            (types.empty() || &earlier == &plan.definition || plan.object.kind != satellite_kind.name);
    note_untraced_rows(plan, earlier);
    conform_to(plan, earlier);
    if (is_retyped && kind_of(plan.object).origin != nullptr) {
        outdate_basis(plan.object);
        catalog::update_object(plan.object);
    }
}

bool reads_only_what_is_filled(const catalog::Object& model) {
    const Vector<ObjectId> reads = catalog::dependencies_of(model.id);
    return std::all_of(reads.begin(), reads.end(), [](ObjectId id) { return catalog::read_cursor(id).has_value(); });
}

// A model without a cursor is left for the next apply to recompute.
int64 recompute(const catalog::Object& model) {
    if (!reads_only_what_is_filled(model)) {
        catalog::delete_cursor(model.id);
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(model.id);
    const Outcome outcome = cursor ? apply(model, std::nullopt, cursor->lsn) : Outcome{};
    catalog::Object latest = catalog::get_object(model.id);
    latest.last_error = outcome.problem;
    latest.due = !cursor;
    catalog::update_object(latest);
    return outcome.changes;
}

// The models that hold a model's keys can't tell by themselves that the keys may have changed. Facts and cubes keep
// their cursors, so that they can be restated at once, and go on serving.
void restart_dependents(ObjectId model) {
    start_readers_over(model);
    for (const ObjectId id : catalog::dependents_besides_sinks(model)) {
        catalog::lock_object(id);
        if (catalog::Object dependent = catalog::get_object(id);
            dependent.is_model() && dependent.kind != fact_kind.name && dependent.kind != catalog::kind::cube) {
            catalog::delete_cursor(id);
            dependent.due = true;
            catalog::update_object(dependent);
        }
    }
}

} // namespace

void require_no_cycle(const catalog::Object& model, const Vector<ObjectId>& reads) {
    Set<ObjectId> seen;
    for (const ObjectId read : reads) {
        require_no_way_back(model, read, seen);
    }
}

bool save_definition(catalog::Object& model, const Definition& definition) {
    const Vector<ObjectId> before = catalog::dependencies_of(model.id);
    Vector<ObjectId> reads = objects_read(definition);
    require_no_cycle(model, reads);
    std::sort(reads.begin(), reads.end());
    catalog::set_dependencies(model.id, reads);
    model.due = true;
    definition.save_in(model);
    for (const catalog::Object& followed : followed_models(model, definition)) {
        keep_journal(followed, model.id);
    }
    return std::any_of(reads.begin(), reads.end(), [&](ObjectId id) { return !contains(before, id); });
}

void conform_to(Plan& plan, const Definition& earlier) {
    reshape_tables(plan, earlier);
    for (const Stage& stage : plan.design.stages) {
        stage.timelines->index_sources();
    }
}

void redefine(catalog::Object& model, const Definition& earlier, Definition definition) {
    keep_known_values(model, earlier, definition);
    note_former_values(model, earlier, definition);
    const Vector<ObjectId> read_before = catalog::dependencies_of(model.id);
    if (save_definition(model, definition)) {
        catalog::delete_cursor(model.id);
    }
    Problems::clear(model.id);
    add_implied_inputs(model, definition, read_before);
    restart_dependents(model.id);

    const pg::RunAs owner(catalog::owner_of(model));
    Plan plan(model);
    reconform_to(plan, earlier);
    recompute(model);
}

void amend(const catalog::Object& model, FunctionRef<bool(Definition&)> change) {
    catalog::Object latest = catalog::lock_with_dependencies(model);
    const Definition earlier = Definition::of(latest);
    Definition definition = earlier;
    if (!change(definition)) {
        if (definition.to_json() != latest.definition) {
            definition.save_in(latest);
        }
        return;
    }
    const Vector<ObjectId> read_before = catalog::dependencies_of(model.id);
    save_definition(latest, definition);
    catalog::delete_cursor(model.id);
    add_implied_inputs(latest, definition, read_before);
    // An input can be taken from a model that other inputs keep in error.
    if (definition.inputs.size() < earlier.inputs.size()) {
        return;
    }
    const pg::RunAs owner(catalog::owner_of(latest));
    Plan plan(latest);
    reconform_to(plan, earlier);
}

int64 rebuild(const catalog::Object& model) {
    catalog::Object latest = model;
    Plan plan(latest);
    reconform_to(plan, plan.definition);
    return recompute(latest);
}

void start_over(const catalog::Object& model) {
    catalog::Object latest = model;
    outdate_basis(latest);
    latest.due = true;
    catalog::update_object(latest);
    restart_dependents(model.id);
}

void rename_source_column(const catalog::Object& model, ObjectId source, const String& old_name,
                          const String& new_name) {
    catalog::lock_object(model.id);
    catalog::Object latest = catalog::get_object(model.id);
    Definition definition = Definition::of(latest);
    definition.rename_column(catalog::get_object(source).name, old_name, new_name);
    definition.save_in(latest);
}

} // namespace cdc::model
