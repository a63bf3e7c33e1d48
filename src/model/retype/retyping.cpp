#include "model/retype/retyping.hpp"

#include "catalog/sink_marks.hpp"
#include "generated/row_marks.hpp"
#include "model/base/timed_columns.hpp"
#include "catalog/cursor.hpp"
#include "model/retype/copied_columns.hpp"
#include "model/retype/expressions.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/base/kept_versions.hpp"
#include "pg/error.hpp"
#include "generated/ddl_locks.hpp"
#include "model/retype/retyped_tables.hpp"
#include "generated/generate.hpp"
#include "model/retype/copied_labels.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/marks.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/fact/references.hpp"

extern "C" {
#include "parser/parse_type.h"
}

namespace cdc::model {
namespace {

catalog::Object locked_for_ddl(ObjectId model) {
    generated::lock_object_for_ddl(model);
    return catalog::get_object(model);
}

// Has the next apply recompute a model and those that are built on it, as after any change of the types that it reads.
// NOLINTNEXTLINE(misc-no-recursion): no model is built on itself
void recompute_next(ObjectId id, bool keeps_versions) {
    check_stack_depth();
    catalog::Object model = locked_for_ddl(id);
    if (!model.is_model()) {
        return;
    }
    model.due = true;
    if (has_inputs(model)) {
        Definition definition = Definition::of(model);
        definition.state.read_types.clear();
        if (keeps_versions) {
            const std::optional<catalog::Cursor> cursor = catalog::read_cursor(id);
            definition.state.converted_until = cursor ? cursor->lsn + 1 : GetCurrentTimestamp();
        }
        model.definition = definition.to_json();
    }
    catalog::update_object(model);
    for (const ObjectId dependent : catalog::dependents_besides_sinks(id)) {
        recompute_next(dependent, keeps_versions);
    }
}

// A fact has only the rows that are there now, those of forgotten partitions, the deleted ones that it keeps, and its
// snapshots and milestones.
bool may_keep_old_rows(const catalog::Object& model) {
    return model.kind != "fact" || has_forgotten_rows(model) || keeps_deleted_rows(Definition::of(model)) ||
           has_timed_columns(Definition::of(model));
}

bool has_lost_history(const catalog::Object& model) {
    const pg::LatestSnapshot snapshot;
    const Vector<ObjectId> reads = catalog::dependencies_of(model.id);
    return std::any_of(reads.begin(), reads.end(), [&](ObjectId id) {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(id, snapshot);
        return catalog::get_object(id).kind == catalog::kind::table && cursor &&
               (cursor->history_from > store::history_began(id) || store::forgotten_through(id) != no_lsn);
    });
}

// The attributes that an expression computes from a column. A model's row lacks the inputs, so they aren't converted.
Vector<pg::Column> computed_from(const catalog::Object& model, const Input& input, const Reading& reading,
                                 const pg::Column& source_column) {
    const Vector<pg::Column> columns = pg::columns_of(table_of(model));
    Vector<pg::Column> found;
    for (const Mapping& value : input.values) {
        const pg::Column* column = pg::find_column(columns, value.name);
        const String marked = pg::rename_column(value.expression, reading.alias, source_column.name, "hdr__mark");
        if (column != nullptr && marked != value.expression && !marked.view().ends_with("hdr__mark") &&
            (pg::is_built_in(column->type.type) || column->type.type == source_column.type.base().type)) {
            found.push_back(*column);
        }
    }
    return found;
}

Retypings read_by(const Reading& reading, const String& source, const Vector<store::Retyping>& retypings) {
    Retypings read;
    for (const store::Retyping& retyping : retypings) {
        if (reading.source == source && contains(reading.ordinals, retyping.index + 1) &&
            !retyping.conversion.is_relabeling()) {
            read.push_back(&retyping);
        }
    }
    return read;
}

bool changes_values(const store::Retyping* retyping) {
    return retyping->keeps_originals || retyping->has_misfits || retyping->conversion.has_using_clause();
}

// A later conversion can tell such a column's misfits from its other values, and so convert those.
void note_plain_misfits(Strings& names, const Unconverted& unconverted) {
    for (const pg::Column& column : unconverted.columns) {
        names.erase(std::remove(names.begin(), names.end(), column.name), names.end());
        if (!contains(unconverted.ambiguous, column.name)) {
            names.push_back(column.name);
        }
    }
}

// Once one source of a hub has got other keys, the hub's old rows are right again only when all its sources have.
void note_converted_key(ObjectId id, const catalog::Instance& source, const Vector<store::Retyping>& retypings) {
    catalog::Object hub = catalog::get_object(id);
    Definition definition = Definition::of(hub);
    const String name = catalog::get_object(source.id).name;
    bool is_converted = false;
    bool has_other_keys = false;
    Strings others;
    for (const Input& input : definition.inputs) {
        if (input.source() != name) {
            others.push_back(input.source());
            continue;
        }
        for (const store::Retyping& retyping : retypings) {
            if (contains(input.key, source.columns[retyping.index].name)) {
                is_converted = true;
                has_other_keys = has_other_keys || (retyping.keeps_originals && !retyping.conversion.is_relabeling());
            }
        }
    }
    Strings& waiting = definition.state.unconverted_sources;
    const auto is_done = [&](const String& each) { return !contains(others, each); };
    if (is_converted && contains(waiting, name)) {
        waiting.erase(std::remove_if(waiting.begin(), waiting.end(), is_done), waiting.end());
    } else if (has_other_keys && !others.empty() && has_lost_history(hub)) {
        waiting = others;
    } else {
        return;
    }
    hub.due = true;
    definition.save_in(hub);
}

// Only the first input's values are converted: a hub gets the same keys from its links' tables, which change by
// commands of their own. A model whose history is all there needs this only to keep its surrogate keys, so a view on it
// or a reader of it doesn't stop the command. The models that read the vault follow it in the session's time zone.
void convert_rows(catalog::Object& model, const String& source, const Vector<store::Retyping>& retypings) {
    Definition definition = Definition::of(model);
    const bool has_old_rows = has_lost_history(model);
    const bool is_read = !VaultReaders(model).empty();
    Vector<pg::Column> left;
    for (const Reading& reading : definition.inputs.front().tables) {
        const Retypings read = read_by(reading, source, retypings);
        const bool is_change = std::any_of(read.begin(), read.end(), changes_values);
        if (read.empty() || !(has_old_rows || is_change || is_read)) {
            continue;
        }
        for (const store::Retyping* retyping : is_change ? read : Retypings()) {
            const Vector<pg::Column> computed =
                computed_from(model, definition.inputs.front(), reading, retyping->conversion.inputs().front());
            left.insert(left.end(), computed.begin(), computed.end());
        }
        ErrorData* error = pg::attempt([&] {
            const Unconverted unconverted = convert_copies(model, definition, reading, read);
            left.insert(left.end(), unconverted.columns.begin(), unconverted.columns.end());
            note_plain_misfits(definition.state.plain_misfits, unconverted);
        });
        if (error != nullptr && has_old_rows && is_change) {
            ReThrowError(error);
        }
    }
    for (const pg::Column& column : has_old_rows ? left : Vector<pg::Column>()) {
        definition.state.kept_types[column.name] = pg::lasting_type(column.type).name().text();
    }
    definition.save_in(model);
}

} // namespace

// An adopted table keeps its own types.
void follow_retyping(ObjectId source, const Vector<store::Retyping>& retypings) {
    const String name = catalog::get_object(source).name;
    const catalog::Instance instance = catalog::get_instance(source);
    Retypings of_key;
    ColumnTypes old_types{{name, {}}};
    for (const store::Retyping& retyping : retypings) {
        const pg::Column& old = retyping.conversion.inputs().front();
        old_types[name][old.name] = old.type;
        if (instance.columns[retyping.index].key_position > 0 && changes_values(&retyping)) {
            of_key.push_back(&retyping);
        }
    }
    for (const ObjectId id : catalog::dependents_besides_sinks(source)) {
        catalog::Object model = locked_for_ddl(id);
        if (!has_inputs(model)) {
            continue;
        }
        const Definition definition = Definition::of(model);
        convert_row_keys(model, definition, instance, of_key);
        bool is_read = false;
        bool is_lossy = false;
        for (const Input& input : definition.inputs) {
            for (const Reading& reading : input.tables) {
                for (const store::Retyping* retyping : read_by(reading, name, retypings)) {
                    is_read = true;
                    is_lossy = is_lossy || retyping->keeps_originals || retyping->has_misfits;
                }
            }
        }
        if (is_read && may_keep_old_rows(model) && !definition.state.adopted_at) {
            convert_rows(model, name, retypings);
        }
        if (model.kind == "hub") {
            note_converted_key(id, instance, retypings);
        }
        if (retype_expressions(id, old_types) || is_read) {
            recompute_next(id, is_lossy);
        }
    }
}

bool reads_any(ObjectId model, ObjectId source, const Set<int>& indexes) {
    const catalog::Object object = catalog::get_object(model);
    const String name = catalog::get_object(source).name;
    const auto is_one = [&](int32 ordinal) { return indexes.contains(ordinal - 1); };
    for (const Input& input : has_inputs(object) ? Definition::of(object).inputs : Vector<Input>()) {
        for (const Reading& table : input.tables) {
            if (table.source == name && std::any_of(table.ordinals.begin(), table.ordinals.end(), is_one)) {
                return true;
            }
        }
    }
    return false;
}

void follow_renamed_label(ObjectId id, Oid type, const String& old_label, const String& new_label) {
    catalog::Object model = locked_for_ddl(id);
    if (has_inputs(model) || model.kind == pit_kind.name || model.kind == bridge_kind.name) {
        const pg::RunAs owner(catalog::owner_of(model));
        const auto rename = [&](String& expression) {
            expression = expression.empty() ? expression : pg::rename_label(expression, type, old_label, new_label);
        };
        Definition definition = Definition::of(model);
        for (Input& input : definition.inputs) {
            std::for_each(input.values.begin(), input.values.end(), [&](Mapping& value) { rename(value.expression); });
            std::for_each(input.tables.begin(), input.tables.end(), [&](Reading& table) { rename(table.condition); });
            rename(input.filter);
        }
        rename(definition.settings.filter);
        definition.save_in(model);
        if (has_inputs(model) && may_keep_old_rows(model) && !definition.state.adopted_at) {
            rename_copied_label(model, definition, type, old_label, new_label);
        }
    }
    recompute_next(id, false);
}

bool keeps_column(const catalog::Object& model, const catalog::RelationUse& table, const String& column) {
    return table.role == journal_role || contains(ModelState::of(model).table(table.role).columns, column);
}

void keep_whole_values(ObjectId id, const Map<Oid, Strings>& columns) {
    catalog::Object model = locked_for_ddl(id);
    if (!has_inputs(model) || !may_keep_old_rows(model) || !has_lost_history(model)) {
        return;
    }
    Definition definition = Definition::of(model);
    const Strings attributes = definition.inputs.front().attribute_names();
    Map<Oid, Strings> kept;
    for (const auto& [table, names] : columns) {
        for (const String& name : names) {
            if (contains(attributes, name) && !definition.state.adopted_at) {
                kept[table].push_back(name);
                definition.state.kept_types[name] = "text";
            }
        }
    }
    if (!kept.empty()) {
        definition.save_in(model);
        release_types(id, kept);
    }
}

// A hierarchy's path stays an array, which its views unnest.
void release_types(ObjectId model, const Map<Oid, Strings>& columns) {
    retype_tables(catalog::get_object(model), [&] {
        for (const auto& [table, names] : columns) {
            const Vector<pg::Column> all = pg::columns_of(table);
            const auto action = [&](const String& name) {
                const pg::ColumnType from = pg::find_column(all, name)->type;
                pg::ColumnType to = pg::lasting_type(from);
                to.type = to.type == TEXTOID && type_is_array(from.type) ? TEXTARRAYOID : to.type;
                return sql("ALTER COLUMN {name} TYPE {type} USING {value}",
                           {{"name", Identifier{name}},
                            {"type", to.declaration()},
                            {"value", pg::cast_plainly(Identifier{name}, from, to)}});
            };
            generated::note_rewrite(table);
            generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " " + join_each(names, action));
        }
    });
    recompute_next(model, false);
}

} // namespace cdc::model
