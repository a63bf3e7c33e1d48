// The calls for tasks, captured tables, followed schemas and consumers.
#include "catalog/dependencies.hpp"
#include "definitions/passages.hpp"
#include "model/input/history_index.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/request.hpp"
#include "store/lifecycle/skipped_tables.hpp"

extern "C" {
#include "catalog/pg_authid.h"
}

namespace cdc::definitions {
namespace {

catalog::Options enable_arguments(const store::EnableRequest& request) {
    catalog::Options arguments = store::arguments_of(request);
    for (const char* list : {"key_columns", "captured_columns", "excluded_columns", "ignore_changes_to"}) {
        set_or_remove(arguments, list, identifiers(arguments.list(list)));
    }
    return arguments;
}

// The tables that a user has disabled, or has dropped from pg_cdc, which a new following would capture.
Strings tables_left_alone(Oid schema) {
    Strings names;
    for (const pg::Row& row : catalog::query(R"(
            SELECT DISTINCT c.relname::text COLLATE "C" FROM cdc.skipped_tables s JOIN pg_class c ON c.oid = s.relation
            WHERE c.relnamespace = $1 AND s.reason = $2 ORDER BY 1)",
                                             {pg::Reference{schema}, store::disabled_by_user})) {
        names.push_back(row.get<String>(0));
    }
    return names;
}

} // namespace

String alter_call(Script& script, const String& name, const char* option, const catalog::Options& options) {
    catalog::Options arguments = options_from({{"name", name}, {"option", option}});
    arguments.set("value", options.has(option) ? std::optional(options.text(option)) : std::nullopt);
    return script.function("cdc_alter").call(arguments);
}

String history_index_calls(Script& script, const catalog::Object& store, const String& name) {
    String calls;
    for (const Strings& columns : model::requested_history_indexes(store)) {
        catalog::Options arguments = options_from({{"name", name}});
        arguments.set("columns", identifiers(columns));
        calls += script.function("cdc_create_history_index").call(arguments);
    }
    return calls;
}

Passage task_passage(Script& script, const catalog::Object& task) {
    const Function& create = script.creating(task.kind);
    // The default task comes with the first table, and belongs to whoever owns the database.
    if (task.declared_owner == ROLE_PG_DATABASE_OWNER) {
        String calls;
        for (const char* option : {"apply_interval", "compare_interval"}) {
            if (task.options.text(option) != create.defaults().text(option)) {
                calls += alter_call(script, task.name, option, task.options);
            }
        }
        return {calls.empty() ? calls : text("SELECT {}.cdc_enable_db();\n{}", create.schema(), calls)};
    }
    catalog::Options arguments = task.options;
    arguments.set("name", task.name);
    const String schema = task.options.text("schema_name");
    for (const auto& [option, usual] :
         {std::pair{"schema_name", task.name}, {"internal_schema", schema + "_internal"}}) {
        if (arguments.text(option) == usual) {
            arguments.set(option, std::optional<String>());
        }
    }
    constexpr StringView prefix = "suffixes.";
    catalog::Options suffixes;
    for (const auto& [option, suffix] : task.options.all()) {
        if (option.view().starts_with(prefix) && suffix != text("_{}", option.view().substr(prefix.size()))) {
            suffixes.set(option.view().substr(prefix.size()), suffix);
        }
    }
    if (!suffixes.all().empty()) {
        arguments.set("suffixes", suffixes.to_jsonb());
    }
    return {create.call(arguments), task.declared_owner};
}

Passage table_passage(Script& script, const catalog::Object& table) {
    const catalog::Instance instance = catalog::get_instance(table.id);
    if (!instance.enabled || !pg::relation_exists(instance.source)) {
        return {};
    }
    const store::EnableRequest request = store::narrowed(store::request_to_resume(table.id));
    const QualifiedName source = pg::name_of(instance.source);
    catalog::Options arguments = enable_arguments(request);
    arguments.set("source", pg::display_name(source));
    arguments.set("index_name", request.index_name);
    arguments.set("allow_publication", is_published());
    if (request.key_columns == pg::primary_key_of(instance.source).columns) {
        arguments.set("key_columns", std::optional<Strings>());
    }
    if (table.name != source.schema + "_" + source.name) {
        arguments.set("capture_instance", table.name);
    }
    if (table.options.text("view_name") != source.name) {
        arguments.set("view_name", table.options.text("view_name"));
    }
    return {script.function("cdc_enable_table").call(arguments) + history_index_calls(script, table, table.name)};
}

Passage followed_schema_passage(Script& script, Oid schema) {
    const std::optional<store::FollowedSchema> followed = store::find_followed_schema(schema);
    if (!followed) {
        return {};
    }
    Strings except_tables = followed->except_tables;
    for (const String& name : tables_left_alone(schema)) {
        if (!contains(except_tables, name)) {
            except_tables.push_back(name);
        }
    }
    catalog::Options arguments = enable_arguments(followed->options);
    arguments.set("schema_name", followed->name);
    arguments.set("follow", true);
    set_or_remove(arguments, "except_tables", identifiers(except_tables));
    return {script.function("cdc_enable_schema").call(arguments), followed->follower};
}

Passage consumer_passage(Script& script, const catalog::Object& consumer) {
    const Function& create = script.creating(consumer.kind);
    Set<String> sources;
    Set<String> transforms;
    for (const ObjectId id : catalog::dependencies_of(consumer.id)) {
        const ObjectId transform = catalog::transform_of(id);
        sources.insert(catalog::get_object(transform != 0 ? transform : id).name);
        if (transform != 0) {
            transforms.insert(catalog::get_object(transform).name);
        }
    }
    // A consumer can't start on a transform that has not had its first load.
    String loads;
    for (const String& name : transforms) {
        loads += text("SELECT {}.cdc_apply(name) FROM cdc.status WHERE name = {} AND state = 'loading';\n",
                      create.schema(), constant(name));
    }
    catalog::Options arguments = options_from({{"name", consumer.name}});
    arguments.set("sources", Strings(sources.begin(), sources.end()));
    arguments.set("snapshot", consumer.options.flag("snapshot"));
    return {loads + create.call(arguments), consumer.declared_owner};
}

bool is_published() {
    return !catalog::query("SELECT FROM pg_publication WHERE puballtables").empty();
}

} // namespace cdc::definitions
