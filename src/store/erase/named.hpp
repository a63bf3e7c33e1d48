// The key and the columns that a call of cdc_forget or cdc_purge_column names.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::store {

// The key as a row, and as SQL that means the same in any session.
struct NamedKey {
    NamedKey(const catalog::Instance& instance, const Strings& values);

    capture::Image image;
    Strings texts;
    Sql condition; // on unqualified columns
    Sql query;     // for its one row
};

// Each of these gives indexes of stored columns, with the originals and misfits that retypings have kept of them.

// Columns outside the key, and the dropped ones that had their names before.
Set<int> columns_to_forget(const catalog::Instance& instance, const Strings& names);

// A dropped or excluded column, and the dropped ones that had its name before.
Set<int> columns_to_purge(const catalog::Instance& instance, const String& instance_name, const String& name);

// The name that a column had in the source, before it gave way to a namesake.
String source_name_of(const catalog::StoredColumn& column);

} // namespace cdc::store
