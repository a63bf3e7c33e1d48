#include "transform/declare/declare.hpp"

#include "catalog/sink_marks.hpp"
#include "store/read/derived_progress.hpp"
#include "capture/commit_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/restore.hpp"
#include "generated/generate.hpp"
#include "model/base/every.hpp"
#include "model/declare/declare.hpp"
#include "pg/error.hpp"
#include "store/schema/task.hpp"
#include "transform/algebra/evaluation.hpp"
#include "transform/declare/table.hpp"
#include "transform/keep/keep.hpp"
#include "transform/declare/describe.hpp"
#include "transform/query/present_names.hpp"
#include "model/declare/leftovers.hpp"
#include "store/schema/imports.hpp"

namespace cdc::transform {
namespace {

QueryRequest query_request(const model::Request& request, Oid owner) {
    QueryRequest query{.query = request.required("query"), .owner = owner};
    if (request.arguments.has("key_columns")) {
        query.key_columns = request.identifiers("key_columns");
    }
    if (request.kind == catalog::kind::transform) {
        query.every = request.arguments.interval("every");
        query.time_zone = request.time_zone();
        query.history = request.required_flag("history");
    }
    if (query.every) {
        model::require_countable(*query.every);
    }
    return query;
}

// Refuses now what an apply would fail on whatever the rows: a query that the server can't plan or the algebra can't
// keep.
ResolvedQuery checked_query(const Definition& definition, ObjectId transform) {
    ResolvedQuery query = resolve(definition, transform);
    if (!definition.every) {
        state_shapes(query);
    }
    const pg::LocalSettings settings;
    query.pin_settings(settings);
    if (ErrorData* error = pg::attempt([&] { pg::execute("EXPLAIN " + query.rows_at("pg_catalog.now()")); })) {
        // These would show the query as it is stored, which the user has never seen.
        error->context = error->internalquery = nullptr;
        ReThrowError(error);
    }
    return query;
}

// Returns whether the transform reads an object that it didn't before.
bool save_definition(catalog::Object& transform, Definition& definition) {
    const Vector<ObjectId> before = catalog::dependencies_of(transform.id);
    const Vector<ObjectId> reads = definition.reads();
    model::require_no_cycle(transform, reads);
    catalog::set_dependencies(transform.id, reads);
    definition.state.next_run = definition.every ? std::optional(GetCurrentTimestamp()) : std::nullopt;
    transform.due = true;
    definition.save_in(transform);
    follow_inputs(transform);
    return std::ranges::any_of(reads, [&](ObjectId id) { return !contains(before, id); });
}

// A new key starts the history anew, from as far back as the inputs have theirs. With `every` it starts at the
// multiple before that, whose version is computed from the inputs' first rows.
void require_history_to_be_computable(const catalog::Object& transform, const Definition& earlier) {
    const std::optional<catalog::Cursor> own = catalog::read_cursor(catalog::store_of(transform.id));
    for (const ObjectId id : catalog::dependencies_of(transform.id)) {
        const std::optional<catalog::Cursor> input = catalog::read_cursor(id);
        if (!own || !input || input->history_from <= own->history_from) {
            continue;
        }
        if (!earlier.every || earlier.state.kept_until || input->history_from > store::history_began(id)) {
            pg::fail(
                ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("cannot change the key of {}", transform.display()),
                {.detail = "It has versions that are older than its inputs' retained history.",
                 .hint = "Declare a transform of another name, or first give up the history with history => false."});
        }
    }
}

bool is_applied_through(ObjectId input, Lsn lsn) {
    const pg::LatestSnapshot snapshot;
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(input, snapshot);
    return cursor && std::ranges::all_of(catalog::tables_feeding(input), [&](ObjectId table) {
               return cursor->lsn >= lsn ||
                      (!capture::first_commit(table, {cursor->lsn, lsn}, snapshot) &&
                       (catalog::transform_of(table) == 0 || store::derived_bound(table, lsn, snapshot) >= lsn));
           });
}

// Restates a transform at its cursor, or at `least` if that is further. If its inputs haven't come so far, it is left
// for the next apply to fill.
int64 restate_in_place(ObjectId id, Lsn least) {
    std::optional<catalog::Cursor> cursor = catalog::read_cursor(id);
    const Lsn through = std::max(cursor ? cursor->lsn : no_lsn, least);
    if (!std::ranges::all_of(catalog::dependencies_of(id),
                             [&](ObjectId input) { return is_applied_through(input, through); })) {
        catalog::delete_cursor(id);
        cursor.reset();
    }
    model::Outcome outcome;
    if (cursor) {
        const pg::LatestSnapshot snapshot;
        outcome = apply(catalog::get_object(id), std::nullopt, through);
        catalog::advance_cursor(id, through);
    }
    catalog::Object latest = catalog::get_object(id);
    latest.last_error = outcome.problem;
    latest.due = !cursor;
    catalog::update_object(latest);
    return outcome.changes;
}

void shape_tables(const catalog::Object& transform, const Definition& definition, const QualifiedName* new_table) {
    const pg::LatestSnapshot snapshot;
    const ResolvedQuery query = checked_query(definition, transform.id);
    if (new_table != nullptr) {
        create_table(transform, *new_table, query);
    }
    reshape(transform, query);
    if (!definition.every) {
        warn_of_missing_indexes(transform, query);
    }
}

String difference_between(const Definition& earlier, const Definition& repeated) {
    if (earlier.every.has_value() != repeated.every.has_value() ||
        (earlier.every && catalog::canonical_text(*earlier.every) != catalog::canonical_text(*repeated.every))) {
        return "every";
    }
    if (earlier.history != repeated.history) {
        return "history";
    }
    if (earlier.time_zone != repeated.time_zone) {
        return "time_zone";
    }
    return earlier.text == repeated.text && earlier.key != repeated.key ? "key_columns" : "query";
}

// Whether a new definition asks for the result that the transform has. If so, only new words for the query are saved.
bool keeps_result(catalog::Object& transform, const Definition& earlier, Definition definition) {
    // What cdc_definition gives after a renaming has the same meaning by another text.
    if (query_with_present_names(earlier) == definition.written) {
        definition.written = earlier.written;
        definition.text = earlier.text;
        definition.inputs = earlier.inputs;
    }
    if (!earlier.means_the_same(definition) || earlier.locale != definition.locale ||
        earlier.functions != definition.functions) {
        return false;
    }
    if (definition.written != earlier.written) {
        definition.revision = earlier.revision;
        definition.save_in(transform);
    }
    return true;
}

// The next apply restates the rows that are left. A transform's table has no column that needs a value.
void take_shape(const model::Leftovers& leftovers, catalog::Object dropped, Definition& definition) {
    leftovers.require_computable();
    if (leftovers.definition()) {
        dropped.definition = *leftovers.definition();
        const Definition earlier = Definition::of(dropped);
        definition.state.columns = earlier.state.columns;
        definition.state.shape = earlier.state.shape;
    } else if (!leftovers.is_generated()) {
        leftovers.require_fit(leftovers.table(), {});
    }
}

class TransformDeclarer final : public catalog::Declarer {
public:
    TransformDeclarer(const model::Request& request, const QualifiedName& table) : request_(request), table_(table) {}

private:
    catalog::Object create() override {
        catalog::Object transform{
            .name = model::object_name(table_), .kind = request_.kind, .options = {}, .last_error = {}};
        request_.check_publications();
        generated::require_schema(table_.schema);
        const std::optional<model::Leftovers> leftovers = model::Leftovers::at(table_, request_.kind);
        if (!leftovers) {
            generated::require_free_name(table_, text("Choose another name for the {}.", request_.kind));
        }
        const Oid owner_id = leftovers ? pg::owner_of(leftovers->table()) : GetUserId();
        Definition definition = define_for(owner_id);
        if (leftovers) {
            take_shape(*leftovers, transform, definition);
        }
        transform.definition = definition.to_json();
        catalog::insert_object(transform);
        if (leftovers) {
            leftovers->give_to(transform.id);
        }
        save_definition(transform, definition);
        const pg::RunAs owner(owner_id);
        owner.settings().pin_formats();
        shape_tables(transform, definition, leftovers ? nullptr : &table_);
        return transform;
    }

    bool replace(catalog::Object& transform) override {
        if (!request_.arguments.flag("replace")) {
            return false;
        }
        const Definition earlier = Definition::of(transform);
        Definition definition = define_for(catalog::owner_of(transform));
        definition.state = earlier.state;
        if (earlier.changed_view.empty() && model::is_sound(transform, definition.reads()) &&
            keeps_result(transform, earlier, definition)) {
            return true;
        }
        if (definition.history && definition.key != earlier.key) {
            require_history_to_be_computable(transform, earlier);
        }
        // No reader may go further by the earlier definition: see furthest_reader().
        std::ranges::for_each(catalog::dependents_besides_sinks(catalog::store_of(transform.id)), catalog::lock_object);
        catalog::hold_tables(transform.id);
        if (save_definition(transform, definition)) {
            catalog::delete_cursor(transform.id);
        }
        const pg::RunAs owner(catalog::owner_of(transform));
        owner.settings().pin_formats();
        shape_tables(transform, definition, nullptr);
        restate_in_place(transform.id, furthest_reader(transform.id));
        return true;
    }

    void require_same(const catalog::Object& transform) override {
        const Definition earlier = Definition::of(transform);
        if (const Definition repeated = define_for(catalog::owner_of(transform)); !earlier.means_the_same(repeated)) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT,
                     text("{} already exists, and differs in {}", transform.display(),
                          difference_between(earlier, repeated)),
                     {.hint = "Pass replace => true to redefine it."});
        }
    }

    Definition define_for(Oid owner) const {
        Definition definition = define(query_request(request_, owner));
        definition.call = request_.as_called();
        return definition;
    }

    const model::Request& request_;
    const QualifiedName& table_;
};

} // namespace

catalog::Object declare(const model::Request& request) {
    catalog::put_in_service();
    const QualifiedName table = model::table_name(request.name);
    return TransformDeclarer(request, table).declare(model::object_name(table), request.kind);
}

model::Outcome reshape_and_apply(const catalog::Object& transform, std::optional<Lsn> from, Lsn through) {
    catalog::Object latest = transform;
    refresh_definition(latest);
    if (const ResolvedQuery query = resolve(latest); !has_shape(latest, query)) {
        reshape(latest, query);
        const pg::LatestSnapshot snapshot;
        return apply(catalog::get_object(latest.id), std::nullopt, through);
    }
    return apply(latest, from, through);
}

int64 rebuild(const catalog::Object& transform) {
    const pg::LocalSettings settings;
    settings.pin_formats();
    const pg::LatestSnapshot snapshot;
    catalog::Object latest = transform;
    refresh_definition(latest);
    reshape(latest, resolve(latest));
    return restate_in_place(transform.id, no_lsn);
}

void withdraw(const catalog::Object& transform) {
    Vector<catalog::RelationUse> side_tables;
    std::ranges::copy_if(catalog::relations_of(transform.id), std::back_inserter(side_tables),
                         [](const catalog::RelationUse& use) { return use.role != catalog::role::table; });
    generated::drop_relations(side_tables, false);
}

Lsn furthest_reader(ObjectId transform) {
    Lsn furthest = no_lsn;
    for (const ObjectId reader : catalog::dependents_besides_sinks(catalog::store_of(transform))) {
        furthest = std::max(furthest, catalog::read_cursor(reader).value_or(catalog::Cursor{}).lsn);
    }
    return furthest;
}

} // namespace cdc::transform
