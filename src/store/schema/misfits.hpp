// Reading what a retyping has kept of a column's old values.
//
// A misfit is an old value that has no form in its column's present type. The column is NULL in that row, and a dropped
// column beside it has the value. Where a conversion can't be reversed, another dropped column has the originals.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Gives the SQL for a stored column of some row.
using ColumnSql = FunctionRef<Sql(const catalog::StoredColumn&)>;

Vector<const catalog::StoredColumn*> misfit_columns(const catalog::Instance& instance,
                                                    const catalog::StoredColumn& column);

// Whether a row's value of a column is a misfit.
Sql is_misfit(const catalog::Instance& instance, const catalog::StoredColumn& column, ColumnSql value_of);

// A column of the row `alias`, in its own type. Evaluating it is an error if the value is a misfit.
Sql checked_value(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias);

// A column of an unqualified row, in a type that holds its misfits too. It runs no code of a user.
pg::ColumnType readable_type(const catalog::Instance& instance, const catalog::StoredColumn& column);
Sql readable_value(const catalog::Instance& instance, const catalog::StoredColumn& column);

// Whether a version changed a column's original value, even if the converted values are equal. Nothing if the column
// has no originals.
std::optional<Sql> changed_original(const catalog::Instance& instance, const catalog::StoredColumn& column);

// The instance as a comparison must see it: a row that still has a misfit differs from the source's, even where that
// has a NULL. So does a row that still has a stand-in; see stand_ins.hpp.
catalog::Instance with_misfits_compared(catalog::Instance instance);

// Whether an unqualified row's hdr__mask has a column's bit.
Sql is_in_mask(const catalog::StoredColumn& column);

// `mask`, with a column's bit set where a condition holds.
Sql with_bit_where(const Sql& mask, int ordinal, const Sql& condition);

} // namespace cdc::store
