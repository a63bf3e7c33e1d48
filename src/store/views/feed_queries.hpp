// The queries of the change feed, which has SQL Server's shape.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The update mask that the feed shows for an insert or a delete: a bytea with the bit of every column set.
Datum full_mask(const catalog::Instance& instance);

// Stands for the log table, with the changes that the source's row security lets the reader see. An update that takes
// a row out of the reader's sight is a delete there, and one that brings a row into sight is an insert.
Sql visible_log(const catalog::Instance& instance);

// cdc.<instance>_ct.
Sql feed_query(const catalog::Instance& instance, const Sql& log);

// The two functions over that view: the columns that come before the table's, and their bodies.
Sql all_changes_headers();
Sql all_changes_query(const catalog::Instance& instance, const QualifiedName& feed);
Sql net_changes_headers();
Sql net_changes_query(const catalog::Instance& instance, const QualifiedName& feed);

} // namespace cdc::store
