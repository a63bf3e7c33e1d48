#include "sink/declare/target_names.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "pg/error.hpp"

namespace cdc::sink {
namespace {

Strings names_taken_by(const SourceEntry& source) {
    Strings names{source.table};
    if (!catalog::get_object(source.id).is_model()) {
        for (const char* suffix : {"_current", "_history", "__current", "__prior"}) {
            names.push_back(source.table + suffix);
        }
    }
    return names;
}

void check_name(const String& name, const catalog::Object& source) {
    if (name.size() > max_name_bytes) {
        pg::fail(ERRCODE_NAME_TOO_LONG,
                 text("{} would need the name \"{}\" in the target, which is longer than {} bytes", source.display(),
                      name, max_name_bytes),
                 {.hint = "Give a transform a shorter name, or enable a table with a shorter view_name."});
    }
    if (name.view().starts_with("cdc_sink_")) {
        pg::fail(ERRCODE_RESERVED_NAME, text("{} cannot have the name \"{}\" in the target", source.display(), name),
                 {.detail = "Names that begin with cdc_sink_ are kept for the positions of sinks."});
    }
}

bool writes_as(const Definition& a, const Definition& b) {
    return a.server == b.server && a.target_schema == b.target_schema && a.origin == b.origin;
}

} // namespace

String default_table_name(ObjectId source) {
    const ObjectId transform = catalog::transform_of(source);
    const catalog::Object object = catalog::get_object(transform != 0 ? transform : source);
    return object.is_model() ? pg::name_of(catalog::find_relation(object.id, catalog::role::table)).name
                             : object.options.text("view_name");
}

void check_target_names(const Definition& definition, const String& sink_name) {
    Map<String, String> takers;
    for (const catalog::Object& other : catalog::objects_of_kind(catalog::kind::sink)) {
        if (const Definition others = Definition::of(other); other.name != sink_name && writes_as(others, definition)) {
            for (const SourceEntry& source : others.sources) {
                for (const String& name : names_taken_by(source)) {
                    takers.emplace(name, other.display());
                }
            }
        }
    }
    for (const SourceEntry& entry : definition.sources) {
        const catalog::Object source = catalog::get_object(entry.id);
        for (const String& name : names_taken_by(entry)) {
            check_name(name, source);
            if (const auto [taker, is_new] = takers.try_emplace(name, source.display()); !is_new) {
                pg::fail(ERRCODE_DUPLICATE_TABLE,
                         text("{} and {} would both write \"{}\" in the target", taker->second, source.display(), name),
                         {.hint = "Ship one of them to another target_schema."});
            }
        }
    }
}

} // namespace cdc::sink
