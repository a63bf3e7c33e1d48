#include "model/declare/declare.hpp"

#include "catalog/sink_marks.hpp"
#include "catalog/cursor.hpp"
#include "catalog/restore.hpp"
#include "model/engine/basis.hpp"
#include "model/engine/journal.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/declare/implied_inputs.hpp"
#include "model/base/flat_definition.hpp"
#include "model/base/model.hpp"
#include "model/engine/problems.hpp"
#include "model/engine/provenance.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"
#include "generated/generate.hpp"
#include "generated/new_objects.hpp"
#include "generated/truncation.hpp"
#include "model/declare/lost_columns.hpp"
#include "model/declare/leftovers.hpp"
#include "model/engine/internal_tables.hpp"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace cdc::model {
namespace {

String stem_of(StringView name) {
    for (const StringView prefix : {"dim_", "hub_", "link_", "sat_", "fact_"}) {
        if (name.starts_with(prefix) && name != prefix) {
            return name.substr(prefix.size());
        }
    }
    return name;
}

Definition define(const catalog::Object& model, const Declaration& declaration) {
    Definition definition;
    definition.stem = declaration.earlier != nullptr ? declaration.earlier->stem : stem_of(declaration.table.name);
    if (declaration.earlier != nullptr) {
        definition.state = declaration.earlier->state;
    }
    definition.call = declaration.request.as_called();
    definition.column_names = declaration.request.column_names();
    for (const auto& [default_name, name] : definition.column_names) {
        if (is_reserved(name)) {
            pg::fail(ERRCODE_INVALID_COLUMN_DEFINITION, text("column_names has the reserved name \"{}\"", name));
        }
    }
    kind_of(model).define(declaration, definition);
    // The resolver has given these names to the key.
    for (const String& column : definition.inputs.empty() ? Strings() : definition.inputs.front().key) {
        if (const auto found = definition.column_names.find(String("source.") + column);
            found != definition.column_names.end() && contains(definition.key_names, found->second)) {
            definition.column_names.erase(found);
        }
    }
    return definition;
}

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

Vector<ObjectId> objects_read(const Definition& definition) {
    Vector<ObjectId> reads;
    for (const String& name : definition.reads()) {
        if (const std::optional<catalog::Object> read = catalog::find_object(name)) {
            reads.push_back(read->id);
        }
    }
    return reads;
}

// Of the call, only time_zone counts: a dimension keeps it nowhere else, and needs it when a column is retyped.
bool mean_the_same(Definition a, Definition b) {
    const bool has_new_zone = a.call && b.call && a.call->arguments["time_zone"] != b.call->arguments["time_zone"];
    a.state = b.state;
    a.call = b.call;
    return !has_new_zone && a.to_json() == b.to_json();
}

Definition define_again(const catalog::Object& model, const Request& request, const Definition& earlier) {
    const Oid adopted = earlier.state.adopted_at ? table_of(model) : InvalidOid;
    return define(model, {request, table_name(model.name), catalog::owner_of(model), &earlier, adopted});
}

// Returns whether the model reads an object that it didn't before.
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

// Reshaping notes the sources' types, after which only the basis can say that the stored hashes are those of others.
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

// Columns can be added and retyped, but the rows must be known by the same ones.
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

// With `deferred`, the model is listed there instead of adding its implied inputs. Of the leftovers with rows, a
// dimension's are adopted as they are, and a date dimension's need no history.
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

class ModelDeclarer final : public catalog::Declarer {
public:
    ModelDeclarer(const Request& request, const QualifiedName& table, Vector<ObjectId>* deferred)
        : request_(request), table_(table), deferred_(deferred) {}

private:
    catalog::Object create() override {
        request_.check_publications();
        const std::optional<Leftovers> leftovers = Leftovers::at(table_, request_.kind);
        if (leftovers) {
            generated::require_schema(table_.schema);
        }
        return leftovers && leftovers->definition() ? revive(*leftovers)
                                                    : create_model(request_, table_, leftovers, deferred_);
    }

    // A model that cdc_drop has left goes on as it was, and is recomputed.
    catalog::Object revive(const Leftovers& leftovers) {
        catalog::Object model{.name = object_name(table_),
                              .kind = request_.kind,
                              .options = {},
                              .last_error = {},
                              .definition = *leftovers.definition()};
        catalog::insert_object(model);
        leftovers.give_to(model.id);
        const Definition earlier = Definition::of(model);
        const Definition definition = define_again(model, request_, earlier);
        if (leftovers.has_rows() && !request_.arguments.flag("replace")) {
            const ErrorData* error =
                pg::attempt([&] { to_flat(earlier).require_same(to_flat(definition), model.display(), ""); });
            if (error != nullptr) {
                leftovers.refuse("It has the rows of another definition, which replace => true would recompute.");
            }
        }
        redefine(model, earlier, definition);
        return catalog::get_object(model.id);
    }

    bool replace(catalog::Object& model) override {
        if (!request_.arguments.flag("replace")) {
            return false;
        }
        const Definition earlier = Definition::of(model);
        const Definition definition = define_again(model, request_, earlier);
        if (!mean_the_same(earlier, definition) || !is_sound(model, objects_read(definition)) ||
            !earlier.state.unconverted_sources.empty() || !earlier.state.former_inputs.empty()) {
            redefine(model, earlier, definition);
        }
        return true;
    }

    void require_same(const catalog::Object& model) override {
        const Definition earlier = Definition::of(model);
        to_flat(earlier).require_same(
            to_flat(define_again(model, request_, earlier)), model.display(),
            request_.arguments.has("replace")
                ? "Pass replace => true to redefine it."
                : "Pass dry_run => true to get the calls, and run this model's with replace => true.");
    }

    const Request& request_;
    const QualifiedName& table_;
    Vector<ObjectId>* deferred_;
};

catalog::Object declare_one(const Request& request, Vector<ObjectId>* deferred) {
    catalog::put_in_service();
    const QualifiedName table = table_name(request.name);
    return ModelDeclarer(request, table, deferred).declare(object_name(table), request.kind);
}

} // namespace

QualifiedName table_name(const String& written) {
    const Strings parts = pg::parse_name(written);
    if (parts.size() > 2) {
        pg::fail(ERRCODE_INVALID_NAME, text("\"{}\" is not a table's name", written),
                 {.hint = "Write it as 'schema.table'."});
    }
    QualifiedName name{parts.front(), parts.back()};
    if (parts.size() == 1) {
        name.schema = get_namespace_name(RangeVarGetCreationNamespace(makeRangeVar(nullptr, name.name.data(), -1)));
    }
    if (name.schema.view().starts_with("pg_") || name.schema == catalog::schema) {
        pg::fail(ERRCODE_INVALID_SCHEMA_NAME, text("a model cannot be in schema \"{}\"", name.schema),
                 {.hint = "Name a schema of your own, as in 'dw.dim_customer'."});
    }
    return name;
}

String object_name(const QualifiedName& table) {
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    return quote_qualified_identifier(table.schema.c_str(), table.name.c_str());
}

void require_no_cycle(const catalog::Object& model, const Vector<ObjectId>& reads) {
    Set<ObjectId> seen;
    for (const ObjectId read : reads) {
        require_no_way_back(model, read, seen);
    }
}

catalog::Object declare(const Request& request) {
    return declare_one(request, nullptr);
}

bool is_declared_by(const catalog::Object& model, const Request& request) {
    const Definition earlier = Definition::of(model);
    return mean_the_same(earlier, define_again(model, request, earlier));
}

bool is_sound(const catalog::Object& model, const Vector<ObjectId>& reads) {
    const Vector<ObjectId> noted = catalog::dependencies_of(model.id);
    return model.last_error.empty() &&
           Set<ObjectId>(reads.begin(), reads.end()) == Set<ObjectId>(noted.begin(), noted.end());
}

void declare_together(const Vector<Request>& requests) {
    Vector<ObjectId> created;
    for (std::size_t i = 0; i < requests.size(); ++i) {
        generated::as_one_of_many([&] { declare_one(requests[i], &created); });
        if (i + 1 == requests.size() || requests[i + 1].kind != requests[i].kind) {
            add_implied_inputs(created);
            created.clear();
        }
    }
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
