// The values of a key or a row, as the engine passes them around.
#pragma once

#include "pg/relation.hpp"
#include "pg/value.hpp"

extern "C" {
#include "utils/sortsupport.h"
}

namespace cdc::model {

using Cell = NullableDatum;
using Cells = std::span<Cell>;

// Cells in the current memory context, all NULL.
inline Cells make_cells(std::size_t count) {
    const Cells cells(static_cast<Cell*>(palloc(count * sizeof(Cell))), count);
    std::fill(cells.begin(), cells.end(), Cell{0, true});
    return cells;
}

inline Cell int64_cell(int64 value) {
    return {Int64GetDatum(value), false};
}

// A column whose values can be copied and compared without a catalog lookup.
struct Field {
    Field(String field_name, const pg::ColumnType& field_type);

    Cell copy(Cell cell) const {
        return cell.isnull || by_value ? cell : Cell{datumCopy(cell.value, false, length), false};
    }
    bool same(Cell a, Cell b) const { return pg::same_image(a.value, a.isnull, b.value, b.isnull, by_value, length); }

    String name;
    pg::ColumnType type;
    int16 length = 0;
    bool by_value = false;
};

using Fields = Vector<Field>;

Strings names_of(const Fields& fields);

// Whether two rows of these fields are stored alike.
bool same_cells(const Fields& fields, Cells a, Cells b);

// Copies of some columns of a row, in the current memory context.
Cells copy_cells(const Fields& fields, const pg::Row& row, int first = 0);

// (a, b)=(1, 2)
String display(const Fields& fields, Cells values);

inline TimestampTz time_of(Cell cell) {
    return DatumGetTimestampTz(cell.value);
}

inline Cell bool_cell(bool value) {
    return {BoolGetDatum(value), false};
}

inline bool is_true(Cell cell) {
    return !cell.isnull && DatumGetBool(cell.value);
}

// A type with its default collation.
pg::ColumnType plain_type(Oid type);

// A cast that changes nothing, unless someone has altered a generated table. The cast never cuts a value short.
Sql cast_to(const Sql& value, const pg::ColumnType& type);

Sql time_literal(TimestampTz time);

// Keys, ordered as ORDER BY orders them, and written as text.
class KeyType {
public:
    explicit KeyType(Fields key_fields);

    const Fields& fields() const { return fields_; }
    std::size_t size() const { return fields_.size(); }
    bool starts(const pg::Row& row, Cells key) const;
    int compare(std::size_t column, Cell a, Cell b) const;
    bool less(Cells a, Cells b) const;

    Strings to_text(Cells key) const;
    Cells from_text(const Strings& values) const;

private:
    Fields fields_;
    SortSupport orders_;
};

} // namespace cdc::model
