#include "transform/query/following.hpp"

#include "catalog/instance.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/expression.hpp"
#include "pg/tokens.hpp"
#include "transform/query/definition.hpp"

extern "C" {
#include "utils/regproc.h"
}

namespace cdc::transform {
namespace {

// `change` returns whether it has changed a definition. Only such a transform is locked.
bool amend_all(FunctionRef<bool(Definition&)> change) {
    bool has_amended = false;
    for (const char* kind : {catalog::kind::transform, catalog::kind::check}) {
        for (const catalog::Object& seen : catalog::objects_of_kind(kind)) {
            if (Definition trial = Definition::of(seen); !change(trial)) {
                continue;
            }
            generated::lock_object_for_ddl(seen.id);
            if (std::optional<catalog::Object> transform = catalog::find_object(seen.id)) {
                Definition definition = Definition::of(*transform);
                change(definition);
                transform->due = has_amended = true;
                definition.save_in(*transform);
            }
        }
    }
    return has_amended;
}

bool revise_if(Definition& definition, bool has_other_values) {
    definition.revision += has_other_values ? 1 : 0;
    return has_other_values;
}

bool names_anything(const String& schema, const String& name) {
    const Oid id = get_namespace_oid(schema.c_str(), true);
    return !catalog::query(R"(
        SELECT FROM pg_type WHERE typnamespace = $1 AND typname = $2::name
        UNION ALL SELECT FROM pg_proc WHERE pronamespace = $1 AND proname = $2::name)",
                           {pg::Reference{id}, name})
                .empty();
}

// A qualified name in deparsed text is a column's, unless it is a type's, a collation's, an operator's or a function's.
String with_new_name(const String& deparsed, const QualifiedName& old_name, const QualifiedName& new_name) {
    const auto quoted = [](const String& name) { return StringView(quote_identifier(pstrdup(name.c_str()))); };
    const Vector<StringView> tokens = pg::scan_tokens(deparsed);
    const auto token = [&](std::size_t i) { return i < tokens.size() ? tokens[i] : StringView(); };
    String renamed;
    const char* copied = deparsed.c_str();
    for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
        const bool is_object = token(i + 1) == "." && (token(i - 1) == "::" || token(i - 1) == "COLLATE" ||
                                                       token(i - 2) == "OPERATOR" || token(i + 3) == "(");
        if (!is_object || (!old_name.schema.empty() && tokens[i] != quoted(old_name.schema)) ||
            (!old_name.name.empty() && (tokens[i + 2] != quoted(old_name.name) ||
                                        names_anything(pg::parse_identifier(tokens[i]), old_name.name)))) {
            continue;
        }
        renamed += StringView(copied, tokens[i].data());
        renamed +=
            text("{}.{}", quoted(new_name.schema), new_name.name.empty() ? tokens[i + 2] : quoted(new_name.name));
        copied = tokens[i + 2].data() + tokens[i + 2].size();
    }
    return renamed += copied;
}

} // namespace

bool follow_view(Oid view, bool is_redefined) {
    const String name = pg::display_name(view);
    return amend_all([&](Definition& definition) {
        const bool is_changed = std::ranges::any_of(definition.views, [&](const ExpandedView& used) {
            return is_redefined ? used.id == view || used.name == name : used.id != view && used.name == name;
        });
        definition.changed_view = is_changed ? name : definition.changed_view;
        return is_changed;
    });
}

bool follow_function(Oid function) {
    const String signature = format_procedure_qualified(function);
    return amend_all(
        [&](Definition& definition) { return revise_if(definition, contains(definition.functions, signature)); });
}

bool follow_converted_values(ObjectId instance, const Set<int>& indexes) {
    const String source = catalog::get_object(instance).name;
    const auto is_converted = [&](int index) { return indexes.contains(index); };
    const bool has_new_keys = std::ranges::any_of(catalog::get_instance(instance).key_indexes(), is_converted);
    const auto reads_them = [&](const InputReading& input) {
        return input.source == source &&
               (has_new_keys || std::ranges::any_of(input.columns, [&](const ColumnReading& column) {
                    return is_converted(column.ordinal - 1);
                }));
    };
    return amend_all([&](Definition& definition) {
        return revise_if(definition, std::ranges::any_of(definition.inputs, reads_them));
    });
}

bool follow_renamed_label(Oid type, const String& old_label, const String& new_label, const Set<ObjectId>& holders) {
    const auto holds_labels = [&](const InputReading& input) {
        const std::optional<catalog::Object> object = catalog::find_object(input.source);
        return object && holders.contains(object->id);
    };
    return amend_all([&](Definition& definition) {
        const String expression = text("({})", definition.text);
        const String renamed = pg::rename_label(expression, type, old_label, new_label);
        if (!(renamed == expression)) {
            definition.text = renamed.view().substr(1, renamed.size() - 2);
            definition.has_old_labels = true;
        }
        return revise_if(definition, !(renamed == expression) || std::ranges::any_of(definition.inputs, holds_labels));
    });
}

bool follow_new_name(const QualifiedName& old_name, const QualifiedName& new_name) {
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    return amend_all([&](Definition& definition) {
        const pg::Json before = definition.to_json();
        definition.text = with_new_name(definition.text, old_name, new_name);
        for (String& signature : definition.functions) {
            signature = with_new_name(signature, old_name, new_name);
        }
        for (InputReading& input : definition.inputs) {
            for (ColumnReading& column : input.columns) {
                column.type = with_new_name(text("::{}", column.type), old_name, new_name).view().substr(2);
            }
        }
        return !(definition.to_json() == before);
    });
}

} // namespace cdc::transform
