// Which of a model's values come from some columns of a table. It goes by the definition's text alone, and so serves
// for a model that can't be computed any more.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

// The values by which a provenance names the rows of an input's tables start with this: see engine/provenance.hpp.
inline constexpr StringView row_key_prefix = "hdr__table_";

// What a hierarchy shows of a member and orders it by. Like attributes, they don't say where a row belongs.
inline constexpr const char* label_value = "hdr__label";
inline constexpr const char* sort_order_value = "hdr__sort_order";

// A vault row's record source, where a column gives it.
inline constexpr const char* record_source_value = "hdr__record_source";

// Whether a value is merely stored, so that a row can do without it.
inline bool can_be_blank(StringView name) {
    return !is_reserved(name) || name == label_value || name == sort_order_value || name == record_source_value ||
           name.starts_with(row_key_prefix);
}

// `table` counts the input's tables from 0.
bool reads_columns(const String& expression, const Input& input, std::size_t table, const Strings& columns);

// The names of the values that read one of the columns, or a row that is looked up by one.
Strings values_reading(const Input& input, std::size_t table, const Strings& columns);

// Removes the lookups that no value or filter depends on.
void drop_unread_lookups(Input& input);

// Whether the business key has one of the source's columns.
bool is_keyed_by(const Input& input, const Strings& columns);

// Whether any part of a definition reads one of some columns of a table.
bool reads_columns(const Definition& definition, const String& source, const Strings& columns);

// Whether renaming a column of a table would change a definition in any way.
bool mentions_column(const Definition& definition, const String& source, const String& column);

// The names of the values that an earlier definition computed from one of a table's stored columns.
Strings former_values(const ModelState& state, const String& source, const Vector<int32>& ordinals);

} // namespace cdc::model
