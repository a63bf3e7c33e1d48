#include "model/erase/purge.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "model/base/column_uses.hpp"
#include "model/declare/declare.hpp"
#include "model/declare/lost_columns.hpp"
#include "model/dimension/tree_columns.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/engine/problems.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/kind/kinds.hpp"
#include "model/vault/loads.hpp"
#include "model/vault/rehash.hpp"
#include "pg/error.hpp"
#include "store/erase/named.hpp"

namespace cdc::model {
namespace {

// The values to blank, each with the instant before which the model's rows have it from a purged column.
using PurgedValues = Map<String, TimestampTz>;

// An implied input lists no ordinals, and reads whichever column has the name.
Strings purged_columns_in(const Input& input, const Reading& reading, const catalog::Instance& table,
                          const Set<int>& indexes) {
    Strings names;
    for (const int i : indexes) {
        const String name = store::source_name_of(table.columns[i]);
        if (contains(reading.ordinals, i + 1) || (!input.via.empty() && table.find_column(name) == nullptr)) {
            names.push_back(name);
        }
    }
    return names;
}

// `on_obstacle` gets the columns that the model's rows can't do without.
PurgedValues purged_values(const Definition& definition, const catalog::Instance& table, const Set<int>& indexes,
                           FunctionRef<void(const Strings& columns)> on_obstacle) {
    const String source = catalog::get_object(table.id).name;
    PurgedValues values;
    for (const FormerValue& value : definition.state.former_values) {
        if (value.source == source && indexes.contains(value.ordinal - 1)) {
            TimestampTz& until = values.emplace(value.name, value.until).first->second;
            until = std::max(until, value.until);
        }
    }
    for (const Input& input : definition.inputs) {
        for (std::size_t i = 0; i < input.tables.size(); ++i) {
            const Strings columns = input.tables[i].source == source
                                        ? purged_columns_in(input, input.tables[i], table, indexes)
                                        : Strings();
            const Strings names = values_reading(input, i, columns);
            const auto joins_by_one = [&](const Reading& lookup) {
                return reads_columns(lookup.condition, input, i, columns);
            };
            if ((i == 0 && is_keyed_by(input, columns)) || std::ranges::any_of(input.tables, joins_by_one) ||
                !std::ranges::all_of(names, can_be_blank)) {
                on_obstacle(columns);
            }
            for (const String& name : names) {
                values[name] = DT_NOEND;
            }
        }
    }
    return values;
}

// The columns that have a value as the row's own version had it, and those that have it from another version.
std::pair<Strings, Strings> columns_holding(const Definition& definition, const String& value) {
    Strings own;
    Strings carried;
    if (is_reserved(value)) {
        for (const StarHierarchy& tree : trees_of(definition)) {
            if (value == label_value) {
                own.insert(own.end(), tree.levels.begin(), tree.levels.end());
            } else {
                carried.push_back(tree.tree->tree_order);
            }
        }
        return {own, carried};
    }
    const Settings& settings = definition.settings;
    (settings.is_versioned(value) ? own : carried).push_back(value);
    // An adopted table keeps the columns of an attribute that is gone.
    const bool is_gone = definition.inputs.front().find_value(value) == nullptr;
    for (const auto& [prefix, attributes] : {std::pair{"previous_", &settings.type3}, {"current_", &settings.type6}}) {
        if (const String name = generated_name(prefix, value, "");
            contains(*attributes, value) || (is_gone && definition.inputs.front().find_value(name) == nullptr)) {
            carried.push_back(name);
        }
    }
    return {own, carried};
}

// `blanks` has the condition for the rows in which each column goes.
int64 blank_columns(Oid table, const Map<String, Sql>& blanks) {
    Vector<Sql> assignments;
    Vector<Sql> has_value;
    for (const auto& [name, condition] : blanks) {
        if (get_attnum(table, name.c_str()) != InvalidAttrNumber) {
            const Sql column = Identifier{name};
            assignments.push_back(column + " = CASE WHEN " + condition + " THEN NULL ELSE " + column + " END");
            has_value.push_back(condition + " AND num_nulls(" + column + ") = 0");
        }
    }
    return assignments.empty()
               ? 0
               : static_cast<int64>(pg::execute(sql("UPDATE {table} SET {assignments} WHERE {has_value}",
                                                    {{"table", pg::name_of(table)},
                                                     {"assignments", join(assignments)},
                                                     {"has_value", join(has_value, " OR ")}})));
}

int64 blank_values(const catalog::Object& model, const Definition& definition, const PurgedValues& values) {
    const String time = definition.state.table(catalog::role::table).time;
    Map<String, Sql> blanks;
    for (const auto& [value, until] : values) {
        const auto [own, carried] = columns_holding(definition, value);
        for (const String& name : own) {
            blanks[name] =
                time.empty() || until == DT_NOEND ? Sql("true") : Sql(Identifier{time}) + " < " + time_literal(until);
        }
        for (const String& name : carried) {
            blanks[name] = "true";
        }
    }
    if (values.contains(record_source_value)) {
        blanks[definition.housekeeping_name("record_source")] =
            Sql(Identifier{definition.housekeeping_name("load_date")}) + " > " + time_literal(ghost_load_date);
    }
    int64 written = blank_columns(table_of(model), blanks);
    if (const Oid loads = catalog::find_relation(model.id, loads_role); loads != InvalidOid) {
        written += blank_columns(loads, blanks);
    }
    if (definition.settings.is_aggregated) {
        written += blank_columns(table_of(model, role_of_rows(definition)), blanks);
    }
    return written;
}

} // namespace

Strings names_to_purge(const catalog::Object& model, const catalog::Instance& table, const Set<int>& indexes) {
    Strings names;
    const auto add = [&](const Strings& columns) { names.insert(names.end(), columns.begin(), columns.end()); };
    for (const auto& [name, until] : purged_values(Definition::of(model), table, indexes, add)) {
        names.push_back(name);
    }
    return names;
}

int64 purge_copies(const catalog::Object& dimension, const catalog::Object& satellite, const Strings& attributes) {
    const Definition definition = Definition::of(dimension);
    const Input& input = definition.inputs.front();
    PurgedValues values;
    for (std::size_t i = 0; i < input.tables.size(); ++i) {
        for (const String& name :
             input.tables[i].source == satellite.name ? values_reading(input, i, attributes) : Strings()) {
            if (can_be_blank(name)) {
                values[name] = DT_NOEND;
            }
        }
    }
    const int64 written = blank_values(dimension, definition, values);
    if (written > 0) {
        start_readers_over(satellite.id);
    }
    return written;
}

// Rows that the retained history gives have been blanked along with the older ones, and a rebuild brings theirs back.
int64 purge_values(const catalog::Object& model, const catalog::Instance& table, const Set<int>& indexes) {
    Definition definition = Definition::of(model);
    const PurgedValues values = purged_values(definition, table, indexes, [](const Strings& columns) {
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                 text("its keys, times, references or lookups read column \"{}\"", columns.front()),
                 {.hint = "Replace the model by a definition without that column, or remove it with "
                          "cdc_drop(drop_data => true)."});
    });
    const int64 written = blank_values(model, definition, values);
    if (model.kind == satellite_kind.name) {
        rehash_attributes(VaultTable(model));
    }
    if (written > 0 && !kind_of(model).is_dimension) {
        start_readers_over(model.id);
    }
    const String source = catalog::get_object(table.id).name;
    Vector<FormerValue>& former = definition.state.former_values;
    const auto is_purged = [&](const FormerValue& value) {
        return value.source == source && indexes.contains(value.ordinal - 1);
    };
    former.erase(std::remove_if(former.begin(), former.end(), is_purged), former.end());
    catalog::Object latest = model;
    definition.save_in(latest);
    if (has_lost_column(definition)) {
        Problems::clear(model.id);
    } else if (written > 0 && catalog::read_cursor(model.id)) {
        rebuild(latest);
    }
    return written;
}

} // namespace cdc::model
