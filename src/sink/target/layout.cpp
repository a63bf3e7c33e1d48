#include "sink/target/layout.hpp"

namespace cdc::sink {

Vector<Place> Layout::places() const {
    Vector<Place> all;
    for (Place place = 1; place <= std::ssize(columns); ++place) {
        if (!column(place).name.empty()) {
            all.push_back(place);
        }
    }
    return all;
}

Vector<Place> Layout::live_places() const {
    Set<Place> live;
    for (const auto& [name, origin] : origins) {
        for (const auto& [id, each] : origin.columns) {
            if (!each.is_dropped) {
                live.insert(each.place);
            }
        }
    }
    return {live.begin(), live.end()};
}

Strings Layout::names(const Vector<Place>& of) const {
    Strings list;
    for (const Place place : of) {
        list.push_back(column(place).name);
    }
    return list;
}

// Citus enforces uniqueness within a shard only, so it wants the distribution column too.
Strings Layout::unique_columns() const {
    Strings list;
    for (const KeyPart& part : key) {
        list.push_back(column(part.place).name);
    }
    list.emplace_back(origin_column);
    if (placement.distributed_by != 0 && !contains(list, column(placement.distributed_by).name)) {
        list.push_back(column(placement.distributed_by).name);
    }
    return list;
}

TargetNames::TargetNames(const String& schema, const String& table, bool is_store)
    : rows{schema, is_store ? table + "__current" : table}, prior{schema, table + "__prior"},
      current_view{schema, table + "_current"}, history_view{schema, table + "_history"} {}

Vector<QualifiedName> TargetNames::tables(const Layout& layout) const {
    return layout.has_history ? Vector<QualifiedName>{rows, prior} : Vector<QualifiedName>{rows};
}

Vector<TargetHeader> target_headers(bool is_prior) {
    Vector<TargetHeader> headers{{"hdr__from_timestamp", "timestamptz"},
                                 {"hdr__was_current_from_timestamp", "timestamptz"},
                                 {"hdr__lsn", "bigint"},
                                 {"hdr__operation", "text"},
                                 {"hdr__key_hash", "bytea"},
                                 {"hdr__mask", "varbit"},
                                 {"hdr__user", "text"},
                                 {"hdr__actor", "text"}};
    headers.insert(headers.begin(), {is_prior ? "hdr__to_timestamp" : "hdr__inserted_timestamp", "timestamptz"});
    if (is_prior) {
        headers.insert(headers.begin(), {"hdr__was_current_to_timestamp", "timestamptz"});
    }
    return headers;
}

} // namespace cdc::sink
