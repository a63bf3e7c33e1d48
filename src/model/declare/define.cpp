#include "model/declare/define.hpp"

#include "model/declare/declare.hpp"
#include "pg/error.hpp"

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

} // namespace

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

} // namespace cdc::model
