// Shipping what has changed in a source since the last shipment. Each returns the number of rows that it has sent.
#pragma once

#include "capture/commit_log.hpp"
#include "pg/row_store.hpp"
#include "sink/ship/link.hpp"

namespace cdc::sink {

// The key's columns, without their domains.
Vector<pg::Column> base_key(const Shape& shape);

// The key's columns as text that is equal only if it is spelled alike.
Sql spellings_of(const Shape& shape);

// The keys of a store's changes in a range, each once.
Sql changed_keys(const Shape& shape, capture::Range range);

// The keys of a model's `changed` marks, perhaps more than once. The shape has a key.
void add_marked_keys(ObjectId sink, const Shape& shape, bool takes_marks, pg::RowStore& keys);

// Only keys that meet the condition `is_copied` are shipped, since a copy has yet to bring the others.
int64 ship_versions(const Link& link, capture::Range range, const Sql& is_copied);
int64 ship_marked_rows(ObjectId sink, const Link& link, const Sql& is_copied);

// Follows and takes a store's `forget` and `blank` marks.
int64 ship_erasures(ObjectId sink, const Link& link);

// The statements that end a key's history in the target at an instant, from which this database has it. A batch has the
// key and the instant.
Vector<Sql> cutting_statements(const Link& link);

} // namespace cdc::sink
