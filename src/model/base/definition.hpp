// What a model takes from its sources, as the catalog keeps it in jsonb: names and deparsed text only.
#pragma once

#include "catalog/object.hpp"
#include "model/base/model_state.hpp"
#include "model/base/settings.hpp"

namespace cdc::model {

// Whether a name is of the kind that the engine's queries add.
inline bool is_reserved(StringView name) {
    return name.starts_with("hdr__");
}

// The value that holds a row's business time or load date.
inline constexpr const char* own_time_value = "hdr__effective_time";

// The `format` of a stored definition. Version 0.1.0 stored none: see flat_definition.hpp.
inline constexpr int32 definition_format = 2;

// The names that housekeeping columns were given, by their default names.
using ColumnNames = Map<String, String>;

// A user's call as it was made. It doesn't follow later renamings of tables and columns.
struct UserCall {
    Map<String, String> arguments; // as text: all that weren't NULL, defaults included, except `replace`
    String search_path;            // by which the names in the arguments were resolved

    static void fields(auto& self, const auto& field) {
        field("arguments", self.arguments);
        field("search_path", self.search_path);
    }
};

// A value that a model computes from a source's row. The name stays when a column of the source is renamed.
struct Mapping {
    String name; // a reserved one, unless it is an attribute
    String expression;

    bool is_attribute() const { return !is_reserved(name); }

    static void fields(auto& self, const auto& field) {
        field("name", self.name);
        field("expression", self.expression);
    }
};

// A captured table or a vault's table, as one input reads it.
struct Reading {
    String source;               // the object's name
    String alias = {};           // of a lookup
    String condition = {};       // of a lookup
    Vector<int32> ordinals = {}; // of the captured columns that are read: a new column may take a dropped one's name
    bool is_as_of = false;       // a lookup that takes the version of a fact's event time, and not the latest

    static void fields(auto& self, const auto& field) {
        field("source", self.source);
        field("alias", self.alias);
        field("condition", self.condition);
        field("ordinals", self.ordinals);
        field("is_as_of", self.is_as_of);
    }
};

// One source with its lookups. Only hubs and links have more than one.
struct Input {
    Vector<Reading> tables; // the source, then the lookups
    Strings key;            // columns of the source
    Vector<Mapping> values;
    String filter;                     // empty if there is none
    String label;                      // its record_source
    String via;                        // the link or satellite that brought it to a hub
    std::optional<UserCall> call = {}; // of cdc_add_source, if that added the input and 0.1.0 didn't

    static void fields(auto& self, const auto& field) {
        field("tables", self.tables);
        field("key", self.key);
        field("values", self.values);
        field("filter", self.filter);
        field("label", self.label);
        field("via", self.via);
        field("call", self.call);
    }

    const String& source() const { return tables.front().source; }
    const Mapping* find_value(StringView name) const;
    Strings attribute_names() const;

    // Whether this input has every key that another input has, at the same times.
    bool covers(const Input& other) const;

    // The expression that gives its rows their own times, as effective_time or load_date. Empty if there is none.
    String own_time() const;
};

// Another model, whose key this one holds.
struct Reference {
    String model;
    String role;

    static void fields(auto& self, const auto& field) {
        field("model", self.model);
        field("role", self.role);
    }
};

struct Definition {
    String stem;
    Strings key_names; // in the model, of the inputs' key columns
    Vector<Input> inputs;
    Vector<Reference> references;
    Settings settings;
    ColumnNames column_names;
    ModelState state;
    std::optional<UserCall> call; // the last one that defined the model; unknown if that was under 0.1.0
    int32 format = definition_format;

    static void fields(auto& self, const auto& field) {
        field("format", self.format);
        field("stem", self.stem);
        field("key_names", self.key_names);
        field("inputs", self.inputs);
        field("references", self.references);
        field("settings", self.settings);
        field("column_names", self.column_names);
        field("state", self.state);
        field("call", self.call);
    }

    // Empty for a cube, which has a declaration of its own.
    static Definition of(const catalog::Object& model);
    pg::Json to_json() const;

    // Stores the definition, with the other changes to `model`. The caller holds the model's lock.
    void save_in(catalog::Object& model) const;

    // The objects that the model reads, by name.
    Strings reads() const;

    String housekeeping_name(const String& default_name) const;
    String key_column() const; // <stem>_key, as the table has it
    void rename_column(const String& source, const String& old_name, const String& new_name);
};

// Whether an object is a model with inputs. Cubes, date dimensions, and PIT and bridge tables have none.
bool has_inputs(const catalog::Object& object);

// `<role>_key`
String key_column_for(const String& role);

// One of the objects that a model reads; an error if it is gone.
catalog::Object dependency(const catalog::Object& model, const String& name);

// For a model whose reference no longer fits the key of the model that it names.
[[noreturn]] void fail_for_new_key(const catalog::Object& model, const String& referenced);

// The model's table in a role; an error if that table is gone.
Oid table_of(const catalog::Object& model, const char* role = "table");

} // namespace cdc::model
