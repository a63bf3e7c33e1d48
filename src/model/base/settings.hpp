// The part of a model's definition that is particular to its kind. The fields of the other kinds are empty.
#pragma once

#include "pg/server.hpp"

namespace cdc::model {

struct Settings {
    // Dimensions. An attribute that no list names is of type 2.
    Strings type0, type1, type3, type6;
    bool ignores_deletes = false;        // of a fact too
    std::optional<TimestampTz> open_end; // the end_date of a current version, of a hierarchy too; nothing for NULL
    std::optional<TimestampTz> open_start = {}; // the start_date of a member without a beginning; nothing for -infinity
    String unknown = {}; // a jsonb object with the unknown member's values, of a date dimension too
    String label = {};   // the column that names a member in a cube

    // Date dimensions. The days are ISO dates.
    String first_day, last_day;
    int32 fiscal_year_start = 0;
    bool is_contiguous = false;

    // Facts.
    Strings measures;
    bool is_aggregated = false;
    std::optional<Interval> keep_after = {}; // a delete that is later than this after the event time leaves the fact
    bool has_foreign_keys = false;

    // Hubs, links and satellites.
    bool has_sequence = false; // a hub's keys are numbers, not hashes
    String hash_profile;
    Strings extra_key;     // a link's dependent keys, or a satellite's multi-active key
    Strings driving_key;   // roles of a link, in its order
    Strings unhashed = {}; // a satellite's attributes whose changes make no row
    bool is_historized = false;
    bool supplies_parent = false; // a satellite's source is an implied input of its parent

    // PIT and bridge tables.
    std::optional<Interval> every;

    String time_zone; // of facts, and of PIT and bridge tables
    String filter;    // of the kinds that have no inputs

    static void fields(auto& self, const auto& field) {
        field("type0", self.type0);
        field("type1", self.type1);
        field("type3", self.type3);
        field("type6", self.type6);
        field("ignores_deletes", self.ignores_deletes);
        field("open_end", self.open_end);
        field("open_start", self.open_start);
        field("unknown", self.unknown);
        field("label", self.label);
        field("first_day", self.first_day);
        field("last_day", self.last_day);
        field("fiscal_year_start", self.fiscal_year_start);
        field("is_contiguous", self.is_contiguous);
        field("measures", self.measures);
        field("is_aggregated", self.is_aggregated);
        field("keep_after", self.keep_after);
        field("has_foreign_keys", self.has_foreign_keys);
        field("has_sequence", self.has_sequence);
        field("hash_profile", self.hash_profile);
        field("extra_key", self.extra_key);
        field("driving_key", self.driving_key);
        field("unhashed", self.unhashed);
        field("is_historized", self.is_historized);
        field("supplies_parent", self.supplies_parent);
        field("every", self.every);
        field("time_zone", self.time_zone);
        field("filter", self.filter);
    }

    // Whether a change of a dimension's attribute starts a new version.
    bool is_versioned(const String& attribute) const {
        return !contains(type0, attribute) && !contains(type1, attribute) && !contains(type3, attribute);
    }
};

} // namespace cdc::model
