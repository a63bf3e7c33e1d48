#include "model/retype/new_key.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "generated/ddl_locks.hpp"
#include "generated/generate.hpp"
#include "model/engine/basis.hpp"
#include "model/engine/provenance.hpp"
#include "model/base/column_uses.hpp"
#include "model/dimension/business_time.hpp"

namespace cdc::model {
namespace {

// The provenance names its columns by their places in the key. A column that the key gains is NULL in the older rows.
void renumber_provenance(const catalog::Object& model, Definition& definition, const catalog::Instance& source,
                         const Vector<int>& old_key) {
    const Oid table = catalog::find_relation(model.id, provenance_role);
    if (table == InvalidOid) {
        return;
    }
    const auto alter = [&](const Sql& action) {
        generated::lock_relations_for_ddl(model.id);
        generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " " + action);
    };
    const auto rename = [&](const String& from, const String& to) {
        alter(Sql("RENAME ") + Identifier{from} + " TO " + Identifier{to});
    };
    Strings& columns = definition.state.tables[String(provenance_role)].columns;
    Strings kept;
    Strings moved;
    for (const String& name : columns) {
        if (!name.view().starts_with(text("{}{}_", row_key_prefix, source.id).view())) {
            kept.push_back(name);
            continue;
        }
        const std::size_t last_part = name.view().rfind('_') + 1;
        const int old_place = pg_strtoint32(name.c_str() + last_part);
        const int place = source.columns[old_key.at(old_place - 1)].key_position;
        if (place == 0) {
            alter(Sql("DROP ") + Identifier{name});
            continue;
        }
        kept.push_back(text("{}{}", name.view().substr(0, last_part), place));
        if (place != old_place) {
            moved.push_back(kept.back());
            rename(name, kept.back() + "_");
        }
    }
    for (const String& name : moved) {
        rename(name + "_", name);
    }
    columns = kept;
    const auto stays = [&](int index) { return source.columns[index].key_position > 0; };
    definition.state.has_untraced_rows |= std::none_of(old_key.begin(), old_key.end(), stays);
}

// A dimension in business time tells the rows of one time apart by their keys, which are its last values.
void replace_row_key(Definition& definition, const catalog::Instance& source, const Vector<int>& old_key) {
    const String name = catalog::get_object(source.id).name;
    Input& input = definition.inputs.front();
    const auto first = std::find_if(input.values.begin(), input.values.end(), [](const Mapping& value) {
        return value.name.view().starts_with(row_key_value_prefix);
    });
    if (input.source() != name || first == input.values.end()) {
        return;
    }
    input.values.erase(first, input.values.end());
    Vector<int32>& ordinals = input.tables.front().ordinals;
    for (const int index : old_key) {
        if (source.columns[index].dropped && !mentions_column(definition, name, source.columns[index].name)) {
            ordinals.erase(std::remove(ordinals.begin(), ordinals.end(), index + 1), ordinals.end());
        }
    }
    for (const int index : source.key_indexes()) {
        const catalog::StoredColumn& column = source.columns[index];
        input.values.push_back(
            {text("{}{}", row_key_value_prefix, column.key_position), Sql(Identifier{column.name}).text()});
        if (!contains(ordinals, column.ordinal)) {
            ordinals.push_back(column.ordinal);
        }
    }
}

} // namespace

void follow_new_key(ObjectId source, const Vector<int>& old_key) {
    const catalog::Instance instance = catalog::get_instance(source);
    for (const ObjectId id : instance.key_indexes() == old_key ? Vector<ObjectId>() : catalog::dependents_of(source)) {
        if (!has_inputs(catalog::get_object(id))) {
            continue;
        }
        generated::lock_object_for_ddl(id);
        catalog::Object model = catalog::get_object(id);
        Definition definition = Definition::of(model);
        renumber_provenance(model, definition, instance, old_key);
        replace_row_key(definition, instance, old_key);
        model.definition = definition.to_json();
        outdate_basis(model);
        catalog::update_object(model);
    }
}

} // namespace cdc::model
