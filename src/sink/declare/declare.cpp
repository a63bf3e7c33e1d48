#include "sink/declare/declare.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/lifecycle.hpp"
#include "catalog/lookup.hpp"
#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "catalog/sink_marks.hpp"
#include "core/names.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/error.hpp"
#include "sink/declare/target_names.hpp"
#include "sink/source/source.hpp"
#include "sink/target/connect.hpp"
#include "store/lifecycle/enable.hpp"

namespace cdc::sink {
namespace {

// A relation that pg_cdc neither captures nor has generated; otherwise InvalidOid.
Oid plain_relation(const String& name) {
    Oid relation = InvalidOid;
    if (const std::optional<catalog::Object> object = catalog::find_object(name);
        !object || (object->kind != catalog::kind::table && !object->is_model())) {
        pg::attempt([&] { relation = DatumGetObjectId(pg::from_text(REGCLASSOID, name)); });
    }
    return pg::relation_exists(relation) && catalog::uses_of(relation).empty() ? relation : InvalidOid;
}

ObjectId find_source(const String& name) {
    const catalog::Object named = catalog::find_named(name);
    const catalog::Object object =
        named.is_model() || named.kind == catalog::kind::table ? named : catalog::find_table(name);
    const ObjectId store = object.is_transform() ? catalog::store_of(object.id) : 0;
    return store != 0 ? store : object.id;
}

Strings shipped_columns(const catalog::Object& source) {
    if (!source.is_model()) {
        return catalog::get_instance(source.id).live_names();
    }
    Strings names;
    for (const pg::Column& column : pg::columns_of(catalog::find_relation(source.id, catalog::role::table))) {
        names.push_back(column.name);
    }
    return names;
}

void check_source(const SourceEntry& entry, Oid owner) {
    require_readable(entry.id, owner);
    const catalog::Object source = catalog::get_object(entry.id);
    const Strings columns = shipped_columns(source);
    if (contains(columns, "hdr__origin")) {
        pg::fail(ERRCODE_DUPLICATE_COLUMN, text("{} has a column \"hdr__origin\"", source.display()),
                 {.detail = "A sink adds a column of that name to every row."});
    }
    if (!entry.distribute_by.empty() && !contains(columns, entry.distribute_by)) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN,
                 text("{} has no column \"{}\" to distribute by", source.display(), entry.distribute_by));
    }
}

SourceEntry* find_entry(Definition& definition, ObjectId source) {
    const auto found = std::ranges::find(definition.sources, source, &SourceEntry::id);
    return found == definition.sources.end() ? nullptr : &*found;
}

void check_arguments(const Request& request) {
    if (request.name.empty() || request.sources.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a sink needs a name and at least one source");
    }
    if (request.origin.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "origin must not be empty");
    }
    if (request.origin.size() > max_name_bytes) {
        pg::fail(ERRCODE_NAME_TOO_LONG, text("origin must not be longer than {} bytes", max_name_bytes),
                 {.detail = "It is part of every row and of every key in the target."});
    }
}

// A source that the sink had `before` keeps its name in the target.
Definition resolve(const Request& request, Oid owner, Definition before) {
    const ConnectOptions checked(request.server, owner);
    Definition definition{request.server, pg::parse_identifier(request.target_schema), request.origin, {}};
    for (const String& name : request.sources) {
        const Oid table = plain_relation(name);
        const ObjectId id = table != InvalidOid ? store::ensure_captured(table).id : find_source(name);
        if (find_entry(definition, id) == nullptr) {
            const SourceEntry* kept = find_entry(before, id);
            definition.sources.push_back({id, kept != nullptr ? kept->table : default_table_name(id), {}});
        }
    }
    for (const auto& [name, column] : request.distribute_by.all()) {
        SourceEntry* entry = nullptr;
        pg::attempt([&, &name = name] { entry = find_entry(definition, find_source(name)); });
        if (entry == nullptr) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("distribute_by names \"{}\", which is not among the sources", name));
        }
        if (!entry->distribute_by.empty()) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("distribute_by names the source \"{}\" twice", name));
        }
        entry->distribute_by = pg::parse_identifier(column);
    }
    for (const SourceEntry& entry : definition.sources) {
        check_source(entry, owner);
    }
    check_target_names(definition, request.name);
    return definition;
}

catalog::Options arguments_for(const String& name, const Definition& definition) {
    Set<String> sources;
    catalog::Options distribute_by;
    for (const SourceEntry& entry : definition.sources) {
        const ObjectId transform = catalog::transform_of(entry.id);
        const String source = catalog::get_object(transform != 0 ? transform : entry.id).name;
        sources.insert(source);
        if (!entry.distribute_by.empty()) {
            distribute_by.set(source, quote_identifier(entry.distribute_by.c_str()));
        }
    }
    catalog::Options arguments;
    arguments.set("name", name);
    arguments.set("server", definition.server);
    arguments.set("sources", Strings(sources.begin(), sources.end()));
    arguments.set("target_schema", quote_identifier(definition.target_schema.c_str()));
    arguments.set("origin", definition.origin);
    if (!distribute_by.all().empty()) {
        arguments.set("distribute_by", distribute_by.to_jsonb());
    }
    return arguments;
}

// With `starts_anew`, the target has nothing of any source yet.
void set_sources(ObjectId sink, const Definition& definition, bool starts_anew) {
    const Vector<ObjectId> before = catalog::dependencies_of(sink);
    Vector<ObjectId> sources;
    std::ranges::transform(definition.sources, std::back_inserter(sources), &SourceEntry::id);
    catalog::set_dependencies(sink, sources);
    for (const ObjectId source : sources) {
        if (starts_anew || !contains(before, source)) {
            catalog::mark_for_sink(sink, source, {.action = catalog::SinkMark::Action::copy});
            track_changes(source);
        }
    }
    for (const ObjectId source : before) {
        if (!contains(sources, source)) {
            track_changes(source);
        }
    }
}

class SinkDeclarer final : public catalog::Declarer {
public:
    explicit SinkDeclarer(const Request& request) : request_(request) {}

private:
    catalog::Object create() override {
        const Definition definition = resolve(request_, GetUserId(), {});
        catalog::Object sink{.name = request_.name,
                             .kind = catalog::kind::sink,
                             .declared_owner = GetUserId(),
                             .options = definition.to_options(),
                             .last_error = {}};
        catalog::insert_object(sink);
        set_sources(sink.id, definition, true);
        catalog::log_admin_call("cdc_create_sink", sink.name);
        return sink;
    }

    bool replace(catalog::Object& sink) override {
        if (!request_.replace) {
            return false;
        }
        if (resolve(request_, sink.declared_owner, Definition::of(sink)).to_options().all() == sink.options.all()) {
            return true;
        }
        lock_for_change(sink.id);
        sink = catalog::reread(sink);
        const Definition before = Definition::of(sink);
        const Definition definition = resolve(request_, sink.declared_owner, before);
        const bool moves = definition.server != before.server || definition.target_schema != before.target_schema ||
                           definition.origin != before.origin;
        if (moves) {
            catalog::execute("DELETE FROM cdc.shipments WHERE object_id = $1", {sink.id});
        }
        set_sources(sink.id, definition, moves);
        sink.options = definition.to_options();
        sink.due = true;
        sink.last_error.clear();
        catalog::update_object(sink);
        catalog::note_new_state(sink.id);
        catalog::log_admin_call("cdc_alter", sink.name);
        return true;
    }

    void require_same(const catalog::Object& sink) override {
        const Definition before = Definition::of(sink);
        arguments_for(sink.name, before)
            .require_same(arguments_for(sink.name, resolve(request_, sink.declared_owner, before)), sink.display(),
                          "Pass replace => true to redefine it.");
    }

    const Request& request_;
};

} // namespace

catalog::Object declare(const Request& request) {
    check_arguments(request);
    catalog::put_in_service();
    return SinkDeclarer(request).declare(request.name, catalog::kind::sink);
}

catalog::Options arguments_of(const catalog::Object& sink) {
    return arguments_for(sink.name, Definition::of(sink));
}

// Another session's transaction doesn't give way, and is waited for.
void lock_for_change(ObjectId sink) {
    pg::attempt([&] { generated::lock_object_for_ddl(sink); });
    catalog::lock_object(sink);
}

void rename_server(const String& old_name, const String& new_name) {
    for (const catalog::Object& found : catalog::objects_of_kind(catalog::kind::sink)) {
        if (found.options.text("server") == old_name) {
            generated::lock_object_for_ddl(found.id);
            catalog::Object sink = catalog::reread(found);
            sink.options.set("server", new_name);
            catalog::update_object(sink);
        }
    }
}

} // namespace cdc::sink
