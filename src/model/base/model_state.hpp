// The part of a model's definition that pg_cdc has found, or been told, since the declaration. A new declaration of
// the model keeps it.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

// The columns that one of a model's tables got from its layout, for a later change of that layout.
struct TableState {
    Strings columns;
    Strings identity; // housekeeping columns by their default names
    String time;      // empty if the table has no time column

    static void fields(auto& self, const auto& field) {
        field("columns", self.columns);
        field("identity", self.identity);
        field("time", self.time);
    }
};

// A hierarchy that cdc_add_levels has given to a dimension.
struct AddedHierarchy {
    String name;
    Strings levels;

    static void fields(auto& self, const auto& field) {
        field("name", self.name);
        field("levels", self.levels);
    }
};

// Where a hub read keys for a link or satellite that has been dropped since.
struct FormerInput {
    String source;
    Vector<int32> ordinals; // of the captured columns that hold the key

    static void fields(auto& self, const auto& field) {
        field("source", self.source);
        field("ordinals", self.ordinals);
    }
};

// A value that an earlier definition computed from a captured column. The rows that have not been recomputed since may
// still have it, which erasing that column must know.
struct FormerValue {
    String name;
    String source;
    int32 ordinal = 0;
    TimestampTz until = 0; // when the model was replaced

    static void fields(auto& self, const auto& field) {
        field("name", self.name);
        field("source", self.source);
        field("ordinal", self.ordinal);
        field("until", self.until);
    }
};

// The depth of each tree that a parent-child dimension has met, by name.
using TreeDepths = Map<String, int32>;

struct ModelState {
    Map<String, TableState> tables;      // by role
    Strings read_types;                  // of the source columns that the rows were computed from
    Strings basis;                       // see model/engine/basis.hpp
    bool has_default_attributes = false; // the declaration listed no attributes
    bool has_untraced_rows = false;      // history expired before the model recorded provenance

    // Until when rows were made from values that a conversion has since rounded or lost.
    std::optional<TimestampTz> converted_until;
    Map<String, String> kept_types; // of the attributes whose oldest values could not be converted
    Strings plain_misfits;          // the columns whose unconverted values can't be taken for values of the source

    // Until when the store lacks values of a column that the model reads, and until when its rows have them from an
    // earlier column of that name.
    std::optional<TimestampTz> unknown_until, known_until;
    std::optional<TimestampTz> lost_column_at; // when a column that it reads was dropped or excluded
    Vector<FormerValue> former_values;

    // How far the vault tables that the model reads had come at its last pass, if that was beyond its own cursor.
    std::optional<Lsn> read_until;

    // The live source rows that the model leaves out. Nothing if they have not been counted.
    std::optional<int64> keyless_rows;
    std::optional<int64> displaced_rows;

    // Dimensions.
    std::optional<TimestampTz> adopted_at;
    int64 last_adopted_key = 0;
    Vector<AddedHierarchy> hierarchies;
    TreeDepths tree_depths;

    // For a hub or link that has lost an input: the time before which its own rows count as one more input.
    std::optional<TimestampTz> kept_until;
    Vector<FormerInput> former_inputs;

    // For a hub with rows older than the retained history: the sources whose key has yet to be converted as another's
    // was.
    Strings unconverted_sources;

    // PIT and bridge tables: the parent's first load, the last snapshot date, and the next one.
    std::optional<TimestampTz> first_load, last_date, next_run;

    static void fields(auto& self, const auto& field) {
        field("tables", self.tables);
        field("read_types", self.read_types);
        field("basis", self.basis);
        field("has_default_attributes", self.has_default_attributes);
        field("has_untraced_rows", self.has_untraced_rows);
        field("converted_until", self.converted_until);
        field("kept_types", self.kept_types);
        field("plain_misfits", self.plain_misfits);
        field("unknown_until", self.unknown_until);
        field("known_until", self.known_until);
        field("lost_column_at", self.lost_column_at);
        field("former_values", self.former_values);
        field("read_until", self.read_until);
        field("keyless_rows", self.keyless_rows);
        field("displaced_rows", self.displaced_rows);
        field("adopted_at", self.adopted_at);
        field("last_adopted_key", self.last_adopted_key);
        field("hierarchies", self.hierarchies);
        field("tree_depths", self.tree_depths);
        field("kept_until", self.kept_until);
        field("former_inputs", self.former_inputs);
        field("unconverted_sources", self.unconverted_sources);
        field("first_load", self.first_load);
        field("last_date", self.last_date);
        field("next_run", self.next_run);
    }

    // Reads the state without the rest of the definition. A cube's is empty.
    static ModelState of(const catalog::Object& model);

    // Empty for a table that has not been made yet.
    TableState table(StringView role) const {
        const auto found = tables.find(role);
        return found == tables.end() ? TableState() : found->second;
    }
};

} // namespace cdc::model
