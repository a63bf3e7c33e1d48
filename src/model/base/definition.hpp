// What a model takes from its sources, as the catalog keeps it: names and deparsed text only.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

// Whether a name is of the kind that the engine's queries add.
inline bool is_reserved(StringView name) {
    return name.starts_with("hdr__");
}

// A value that a model computes from a source's row. The name stays when a column of the source is renamed.
struct Mapping {
    String name; // a reserved one, unless it is an attribute
    String expression;

    bool is_attribute() const { return !is_reserved(name); }
};

// A captured table or a vault's table, as one input reads it.
struct Reading {
    String source;               // the object's name
    String alias = {};           // of a lookup
    String condition = {};       // of a lookup
    Vector<int32> ordinals = {}; // of the captured columns that are read: a new column may take a dropped one's name
};

// One source with its lookups. Only hubs and links have more than one.
struct Input {
    Vector<Reading> tables; // the source, then the lookups
    Strings key;            // columns of the source
    Vector<Mapping> values;
    String filter; // empty if there is none
    String label;  // its record_source
    String via;    // the link or satellite that brought it to a hub

    const String& source() const { return tables.front().source; }
    const Mapping* find_value(StringView name) const;
    Strings attribute_names() const;

    // Whether it has every key that another input has, at the same times.
    bool covers(const Input& other) const {
        return source() == other.source() && key == other.key && (filter.empty() || filter == other.filter);
    }
};

// Another model, whose key this one holds.
struct Reference {
    String model;
    String role;
};

struct Definition {
    String stem;
    Strings key_names; // in the model, of the inputs' key columns
    Vector<Input> inputs;
    Vector<Reference> references;
    catalog::Options settings;     // what is particular to the kind
    catalog::Options column_names; // of housekeeping columns, by their default names
    catalog::Options state;        // what pg_cdc has found or been told since the declaration

    static Definition of(const catalog::Object& model);
    catalog::Options to_options() const;

    // The objects that it reads, by name.
    Strings reads() const;

    String housekeeping_name(const String& default_name) const;
    std::optional<TimestampTz> noted_time(StringView name) const; // in the state
    String key_column() const;                                    // <stem>_key, as the table has it
    void rename_column(const String& source, const String& old_name, const String& new_name);
};

// `<role>_key`
String key_column_for(const String& role);

// One of the objects that a model reads; an error if it is gone.
catalog::Object dependency(const catalog::Object& model, const String& name);

// For a model whose reference no longer fits the key of the model that it names.
[[noreturn]] void fail_for_new_key(const catalog::Object& model, const String& referenced);

// An error if it is gone.
Oid table_of(const catalog::Object& model, const char* role = "table");

} // namespace cdc::model
