// The columns that a fact's expressions may read beside those of its source: the date of a snapshot, and the times of
// the milestones. A definition has them under reserved names, as columns of the source, and the fact supplies their
// values.
#pragma once

#include "model/base/definition.hpp"
#include "pg/relation.hpp"

namespace cdc::model {

inline constexpr const char* snapshot_date_column = "hdr__time_of_snapshot";
inline constexpr const char* milestones_role = "milestones"; // of the side table: see fact/milestones.hpp

// Whether a value of an input is the condition of a milestone.
inline bool is_milestone(const Mapping& value) {
    return value.name.view().starts_with("hdr__milestone_");
}

inline bool is_timed_column(StringView name) {
    return name.starts_with("hdr__time_of_");
}

String milestone_value(int32 number);
int32 milestone_number(const Mapping& condition);
String milestone_column(const Mapping& condition);

// An input that has only the conditions, and the lookups that they need. So a row reaches a milestone whether or not it
// passes the filter, and whatever is wrong with its other values.
Input milestone_conditions(Input input);

// Whether a model is a fact with snapshots or milestones.
bool has_timed_columns(const Definition& definition);

// The columns of one of an input's tables, with the timed ones added if it is the source.
Vector<pg::Column> with_timed_columns(Vector<pg::Column> columns, const Input& input, const Reading& table);

// What a query selects for a column of a version `s`. A timed column is NULL there.
Sql version_value(const String& column);

} // namespace cdc::model
