// What the target records of one of its tables, which any number of origins share.
//
// Each origin migrates its schema at a time of its own. So a column of the target has a **place**, which it keeps for
// ever, and each origin notes the places that its own columns go to.
#pragma once

#include "sink/target/types.hpp"

namespace cdc::sink {

using Place = int32; // from 1

struct TargetColumn {
    String name; // empty once it is dropped
    TargetType type;
    bool is_kept = false; // it may have values that no origin could ship again

    friend bool operator==(const TargetColumn&, const TargetColumn&) = default;

    static void fields(auto& self, const auto& field) {
        field("name", self.name);
        field("type", self.type);
        field("is_kept", self.is_kept);
    }
};

// An origin's column as it was last shipped.
struct OriginColumn {
    Place place = 0;
    Vector<Place> former_places; // which have its older values, and which erasing must reach
    String name;
    TargetType type;
    bool is_dropped = false;
    int64 converted_at = 0;
    int64 relabeled_at = 0;

    friend bool operator==(const OriginColumn&, const OriginColumn&) = default;

    static void fields(auto& self, const auto& field) {
        field("place", self.place);
        field("former_places", self.former_places);
        field("name", self.name);
        field("type", self.type);
        field("is_dropped", self.is_dropped);
        field("converted_at", self.converted_at);
        field("relabeled_at", self.relabeled_at);
    }
};

// How Citus spreads a table. The default is a plain table.
struct Placement {
    Place distributed_by = 0;
    bool is_reference = false;

    friend bool operator==(const Placement&, const Placement&) = default;

    static void fields(auto& self, const auto& field) {
        field("distributed_by", self.distributed_by);
        field("is_reference", self.is_reference);
    }
};

struct KeyPart {
    Place place = 0;
    bool has_nulls = false;

    friend bool operator==(const KeyPart&, const KeyPart&) = default;

    static void fields(auto& self, const auto& field) {
        field("place", self.place);
        field("has_nulls", self.has_nulls);
    }
};

struct OriginLayout {
    String sink;
    int64 store = 0;                   // tells it from another store, which numbers its columns differently
    Map<String, OriginColumn> columns; // by SourceColumn::id
    Vector<KeyPart> key;
    Placement placement; // that it has asked for

    friend bool operator==(const OriginLayout&, const OriginLayout&) = default;

    static void fields(auto& self, const auto& field) {
        field("sink", self.sink);
        field("store", self.store);
        field("columns", self.columns);
        field("key", self.key);
        field("placement", self.placement);
    }
};

struct Layout {
    bool is_store = false;
    bool is_transform = false; // its history view has valid_from and valid_to, and no deletes
    bool has_history = false;
    Vector<TargetColumn> columns; // by place
    Vector<KeyPart> key;
    bool has_primary_key = false; // otherwise only an index, since some rows' keys have NULLs or are equal
    Placement placement;
    Map<String, OriginLayout> origins;

    bool exists() const { return !origins.empty(); }
    const TargetColumn& column(Place place) const { return columns.at(place - 1); }
    TargetColumn& column(Place place) { return columns.at(place - 1); }

    // Of the columns that aren't dropped, and of those that some origin's source still has.
    Vector<Place> places() const;
    Vector<Place> live_places() const;

    Strings names(const Vector<Place>& of) const;

    // The columns by which the target's rows are unique, but for a closed version's end.
    Strings unique_columns() const;

    friend bool operator==(const Layout&, const Layout&) = default;

    static void fields(auto& self, const auto& field) {
        field("is_store", self.is_store);
        field("is_transform", self.is_transform);
        field("has_history", self.has_history);
        field("columns", self.columns);
        field("key", self.key);
        field("has_primary_key", self.has_primary_key);
        field("placement", self.placement);
        field("origins", self.origins);
    }
};

// The relations of the target that one source has.
struct TargetNames {
    TargetNames(const String& schema, const String& table, bool is_store);

    QualifiedName rows; // a model's table, or a store's open versions
    QualifiedName prior;
    QualifiedName current_view;
    QualifiedName history_view;

    Vector<QualifiedName> tables(const Layout& layout) const;
};

// The headers of a store's tables, after hdr__origin. hdr__mask has a bit for each place.
struct TargetHeader {
    const char* name;
    const char* type;
};
Vector<TargetHeader> target_headers(bool is_prior);

inline constexpr const char* origin_column = "hdr__origin";

} // namespace cdc::sink
