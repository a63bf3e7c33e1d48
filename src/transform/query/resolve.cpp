#include "transform/query/resolve.hpp"

#include "model/base/foreign_code.hpp"
#include "pg/error.hpp"
#include "transform/query/images.hpp"
#include "transform/query/inputs.hpp"
#include "transform/query/shown_values.hpp"
#include "transform/query/stability.hpp"
#include "transform/query/ties.hpp"

extern "C" {
#include "catalog/heap.h"
}

namespace cdc::transform {
namespace {

Query* analyze_text(const Definition& definition, const Vector<const Input*>& inputs) {
    Vector<Vector<Sql>> stubs;
    for (const Input* input : inputs) {
        Vector<Sql>& columns = stubs.emplace_back();
        for (const pg::Column& column : input->columns) {
            columns.push_back("NULL::" + column.type.declaration() + " AS " + Identifier{column.name});
        }
    }
    return tree::analyze_over(stubs, definition.text);
}

Vector<int> key_among(const Vector<pg::Column>& columns, const Strings& names) {
    if (names.size() >= INDEX_MAX_KEYS) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a transform's key can have at most {} columns", INDEX_MAX_KEYS - 1));
    }
    Vector<int> key;
    for (const String& name : names) {
        const pg::Column* column = pg::find_column(columns, name);
        if (column == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("key column \"{}\" is not a column of the query", name));
        }
        if (contains(key, column->position)) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("key column \"{}\" is named more than once", name));
        }
        if (!is_orderable(column->type.type)) {
            pg::fail(ERRCODE_UNDEFINED_FUNCTION, text("column \"{}\" cannot be in the key, since type {} has no order",
                                                      name, format_type_be(column->type.type)));
        }
        key.push_back(column->position);
    }
    return key;
}

// The owner of an input chooses its columns' types, and with them casts that the transform's owner never asked for.
void refuse_new_foreign_code(const Definition& definition, const Map<String, Oid>& functions) {
    for (const auto& [signature, function] : functions) {
        if (!contains(definition.functions, signature) && model::is_foreign_function(function)) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     text("the transform would run function {} as role \"{}\"", signature, pg::role_name(GetUserId())),
                     {.detail = "Its owner lacks the rights of that role, and the query did not use it at first.",
                      .hint = "To accept it, declare the transform again, passing replace => true."});
        }
    }
}

// It has no OID, since a dump keeps it.
String basis_of(const Definition& definition, const ResolvedQuery& query) {
    String basis = text("{} {}", definition.revision, definition.text);
    const auto add = [&](const Vector<pg::Column>& columns, const Vector<int>& key) {
        for (const pg::Column& column : columns) {
            basis += text(",{}{}", column.declaration().text(), column.not_null ? " NOT NULL" : "");
        }
        for (const int part : key) {
            basis += text(",{}", part);
        }
    };
    for (const Input* input : query.inputs) {
        add(input->columns, input->key);
    }
    add(query.columns, query.key);
    return pg::from_datum<String>(DirectFunctionCall1(md5_text, pg::Value(basis).datum));
}

} // namespace

Vector<const Input*> inputs_of(const Definition& definition, ObjectId transform) {
    Vector<const Input*> inputs;
    for (const InputReading& reading : definition.inputs) {
        const catalog::Object object = reading.object();
        inputs.push_back(object.is_model() ? vault_input(object, reading, transform) : store_input(object, reading));
    }
    return inputs;
}

Vector<pg::Column> result_columns(const Query* query) {
    Vector<pg::Column> columns;
    for (const TargetEntry* target : tree::outputs_of(query)) {
        const String name = target->resname;
        const pg::ColumnType type = tree::type_of(tree::node(target->expr)).base();
        if (model::is_reserved(name) || name == "valid_from" || name == "valid_to" ||
            SystemAttributeByName(name.c_str()) != nullptr) {
            pg::fail(ERRCODE_RESERVED_NAME, text("column name \"{}\" is reserved", name),
                     {.hint = "Give the column another name with AS."});
        }
        if (pg::find_column(columns, name) != nullptr) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("the query has more than one column called \"{}\"", name),
                     {.hint = "Give each column a name of its own with AS."});
        }
        if (type.type == RECORDOID || type.type == RECORDARRAYOID) {
            pg::fail(ERRCODE_INVALID_TABLE_DEFINITION, text("column \"{}\" has rows, which cannot be stored", name),
                     {.hint = "Select their fields, or convert them with to_jsonb()."});
        }
        CheckAttributeType(name.c_str(), type.type, type.collation, NIL, 0);
        columns.push_back({.name = name, .type = type, .position = static_cast<int>(columns.size())});
    }
    if (columns.empty()) {
        pg::fail(ERRCODE_INVALID_TABLE_DEFINITION, "the query has no columns");
    }
    return columns;
}

ResolvedQuery resolve(const Definition& definition, ObjectId transform) {
    ResolvedQuery resolved;
    resolved.time_zone = definition.time_zone;
    resolved.locale = definition.locale;
    const pg::LocalSettings settings;
    resolved.pin_settings(settings);
    resolved.inputs = inputs_of(definition, transform);

    Query* query = analyze_text(definition, resolved.inputs);
    refuse_new_foreign_code(definition, check_functions(query, definition.every.has_value()));
    Keys keys(resolved.inputs);
    resolved.columns = result_columns(query);
    for (const TargetEntry* target : tree::outputs_of(query)) {
        resolved.columns[target->resno - 1].not_null = keys.is_never_null({query}, tree::node(target->expr));
    }
    resolved.key = key_among(resolved.columns, definition.key);

    guard_casts(query);
    resolved.uses_instant = bind_instant(query);
    if (definition.every) {
        choose_among_distinct(query);
    }
    break_ties(query, keys);
    if (definition.every) {
        choose_among_grouped(query);
    }
    resolved.text = Sql::trusted(tree::deparse(query));
    resolved.basis = basis_of(definition, resolved);
    return resolved;
}

void follow_inputs(const catalog::Object& transform) {
    for (const InputReading& reading : Definition::of(transform).inputs) {
        if (const catalog::Object input = reading.object(); input.is_model()) {
            follow_vault_table(input, transform.id);
        }
    }
}

} // namespace cdc::transform
