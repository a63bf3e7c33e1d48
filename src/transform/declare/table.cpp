#include "transform/declare/table.hpp"

#include "catalog/sink_marks.hpp"
#include "generated/row_marks.hpp"
#include "catalog/dependencies.hpp"
#include "generated/generate.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"
#include "store/derived/derived_store.hpp"
#include "transform/keep/keep.hpp"
#include "model/engine/internal_tables.hpp"
#include "pg/alter_table.hpp"

namespace cdc::transform {
namespace {

String describe_column(const pg::Column& column) {
    return column.declaration().text();
}

String describe_key(const ResolvedQuery& query) {
    Strings parts;
    for (const int position : query.key) {
        const pg::Column& column = query.columns[position];
        parts.push_back(describe_column(column) + (column.not_null ? " NOT NULL" : ""));
    }
    return text("KEY ({})", join(parts));
}

String describe_shape(const ResolvedQuery& query) {
    Strings parts;
    std::ranges::transform(query.columns, std::back_inserter(parts), describe_column);
    parts.push_back(describe_key(query));
    return join(parts);
}

void alter(Oid table, const Sql& action) {
    generated::note_rewrite(table);
    generated::run_as_owner(table,
                            sql("ALTER TABLE {table} {action}", {{"table", pg::name_of(table)}, {"action", action}}));
}

// Restating writes the true values. Until then a column has the cast of its old ones, where the server has such a cast.
void retype(Oid table, const pg::Column& present, const pg::Column& wanted) {
    const auto retype_using = [&](const Sql& value) {
        alter(table, sql("ALTER COLUMN {name} TYPE {declaration} USING {value}::{type}",
                         {{"name", Identifier{wanted.name}},
                          {"declaration", wanted.type.declaration()},
                          {"value", value},
                          {"type", wanted.type.name()}}));
    };
    if (!pg::is_built_in(present.type.type) || !pg::is_built_in(wanted.type.type) ||
        pg::attempt([&] { retype_using(Identifier{wanted.name}); }) != nullptr) {
        retype_using("NULL");
    }
}

void alter_columns(Oid table, const Strings& earlier, const Vector<pg::Column>& columns) {
    const Vector<pg::Column> present = pg::columns_of(table);
    for (const pg::Column& column : present) {
        if (contains(earlier, column.name) && pg::find_column(columns, column.name) == nullptr) {
            alter(table, sql("DROP COLUMN {name}", {{"name", Identifier{column.name}}}));
        }
    }
    for (const pg::Column& column : columns) {
        const pg::Column* found = pg::find_column(present, column.name);
        if (found == nullptr) {
            alter(table, "ADD COLUMN " + column.declaration());
        } else if (!earlier.empty() && !contains(earlier, column.name)) {
            pg::fail(
                ERRCODE_DUPLICATE_COLUMN,
                text("{} already has a column \"{}\" that its owner has added", pg::display_name(table), column.name),
                {.hint = "Rename or drop that column, or give the query's column another name."});
        } else if (found->type != column.type) {
            retype(table, *found, column);
        }
    }
}

void drop_store(const catalog::Object& transform, ObjectId store) {
    if (const Vector<ObjectId> readers = catalog::dependents_of(store); !readers.empty()) {
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                 text("cannot drop the history of {} because {} depends on it", transform.display(),
                      catalog::get_object(readers.front()).display()),
                 {.hint = "Drop that first, or keep history => true."});
    }
    store::drop_derived_store(store, true, false);
}

// The models that read the store take its new types at their next apply. One that is being applied needs the store's
// tables, so its lock comes before theirs.
void call_readers(ObjectId store) {
    for (const ObjectId id : catalog::dependents_besides_sinks(store)) {
        catalog::lock_object(id);
        if (std::optional<catalog::Object> reader = catalog::find_object(id); reader && reader->is_model()) {
            reader->due = true;
            catalog::update_object(*reader);
        }
    }
}

void reshape_store(const catalog::Object& transform, Oid table, const ResolvedQuery& query, bool keeps_history) {
    const ObjectId store = catalog::store_of(transform.id);
    if (store != 0 && keeps_history) {
        store::reshape_derived_store(store, table, {query.columns, query.key});
        store::restore_derived_views(store);
    } else if (store != 0) {
        drop_store(transform, store);
    } else if (keeps_history) {
        if (const Vector<ObjectId> sinks = catalog::sinks_of(transform.id); !sinks.empty()) {
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     text("cannot give {} a history because {} ships it as a plain table", transform.display(),
                          catalog::get_object(sinks.front()).display()),
                     {.hint = "Take it out of the sink's sources first, and add it again afterwards."});
        }
        store::create_derived_store(transform, table, {query.columns, query.key});
    }
}

// The columns that a statement drops, renames or retypes.
Strings columns_changed_by(Node* statement) {
    if (IsA(statement, RenameStmt) && castNode(RenameStmt, statement)->renameType == OBJECT_COLUMN) {
        return {castNode(RenameStmt, statement)->subname};
    }
    Strings names;
    for (const AlterTableCmd* action : pg::actions_of(statement, {AT_AlterColumnType, AT_DropColumn})) {
        names.emplace_back(action->name);
    }
    return names;
}

} // namespace

void create_table(const catalog::Object& transform, const QualifiedName& name, const ResolvedQuery& query) {
    const Sql columns = join_each(query.columns, [](const pg::Column& column) { return column.declaration(); });
    generated::create_relation(
        transform.id, catalog::role::table, GetUserId(), name,
        sql("CREATE TABLE {table} ({columns}) WITH (fillfactor = 85)", {{"table", name}, {"columns", columns}}),
        transform.kind == catalog::kind::check ? "pg_cdc: the present violations of a check"
                                               : "pg_cdc: the result of a transform's query");
}

// A column may have gone with its type.
bool has_shape(const catalog::Object& transform, const ResolvedQuery& query) {
    const Vector<pg::Column> present = pg::columns_of(model::table_of(transform));
    return Definition::of(transform).state.shape == describe_shape(query) &&
           std::ranges::all_of(query.columns, [&](const pg::Column& column) {
               return pg::find_column(present, column.name) != nullptr;
           });
}

void reshape(const catalog::Object& transform, const ResolvedQuery& query) {
    catalog::Object latest = catalog::get_object(transform.id);
    Definition definition = Definition::of(latest);
    const Oid table = model::table_of(transform);
    if (definition.state.shape != describe_shape(query)) {
        call_readers(catalog::store_of(transform.id));
    }
    // The rows need not be unique by another key.
    if (!definition.state.shape.empty() && !definition.state.shape.view().ends_with(describe_key(query).view())) {
        generated::note_rewrite(table);
        generated::run_as_owner(table, "DELETE FROM " + Sql(pg::name_of(table)));
        definition.state.rows.reset();
    }
    alter_columns(table, definition.state.columns, query.columns);
    reshape_store(transform, table, query, definition.history);
    definition.state.columns.clear();
    std::ranges::transform(query.columns, std::back_inserter(definition.state.columns), &pg::Column::name);
    definition.state.shape = describe_shape(query);
    definition.save_in(latest);
    make_side_tables(latest);
}

void follow_table(const catalog::Object& transform, Node* statement) {
    const Oid table = model::table_of(transform);
    const Strings changed = columns_changed_by(statement);
    for (const String& name : Definition::of(transform).state.columns) {
        if (contains(changed, name)) {
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     text("cannot drop, rename or retype column \"{}\" of {}", name, transform.display()),
                     {.hint = "Its columns are those of its query. Declare it again, passing replace => true."});
        }
    }
    model::pass_on_owner(transform.id, pg::owner_of(table));
    model::pass_on_owner(catalog::store_of(transform.id), pg::owner_of(table));
}

} // namespace cdc::transform
