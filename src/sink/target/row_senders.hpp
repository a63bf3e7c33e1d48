// The two ways in which rows travel to the target: by COPY, and as the arrays of a statement.
#pragma once

#include "sink/target/connection.hpp"

namespace cdc::sink {

// Gives each of its rows to a visitor. It must not use the connection.
using RowSource = FunctionRef<void(FieldVisitor)>;

// Runs a COPY … FROM STDIN, unless there are no rows. Each row is preceded by the field `first`. Returns their number.
int64 copy_rows(Connection& connection, const Sql& statement, const String& first, RowSource rows);

// The rows of a batch, for a FROM clause, with columns of these types. Citus allows few casts elsewhere in a statement.
Sql batch_rows(const Vector<Sql>& types);
Sql batch_column(std::size_t index);

// Runs statements over batch_rows(), for each batch of the rows. Returns their number.
int64 send_batches(Connection& connection, const Vector<Sql>& statements, RowSource rows);

} // namespace cdc::sink
