#include "transform/keep/result_shape.hpp"

extern "C" {
#include "access/detoast.h"
#include "mb/pg_wchar.h"
}

namespace cdc::transform {
namespace {

model::Fields fields_of(const Vector<pg::Column>& columns) {
    model::Fields fields;
    for (const pg::Column& column : columns) {
        fields.emplace_back(column.name, column.type.base());
    }
    return fields;
}

} // namespace

ResultShape::ResultShape(const ResolvedQuery& query)
    : columns(query.columns), key(query.key), fields(fields_of(columns)), key_type(fields_of(key_columns())) {}

Vector<pg::Column> ResultShape::key_columns() const {
    Vector<pg::Column> parts;
    for (const int i : key) {
        parts.push_back(columns[i]);
    }
    return parts;
}

Cells ResultShape::copy_of(const pg::Row& row) const {
    return model::copy_cells(fields, row);
}

Cells ResultShape::copy_of(Cells row) const {
    const Cells cells = model::make_cells(columns.size());
    for (int i = 0; i < width(); ++i) {
        cells[i] = fields[i].copy(row[i]);
    }
    return cells;
}

Cells ResultShape::copy_key_of(const pg::Row& row) const {
    const Cells cells = model::make_cells(key.size());
    for (std::size_t i = 0; i < key.size(); ++i) {
        cells[i] = fields[key[i]].copy({row.datum(key[i]), row.is_null(key[i])});
    }
    return cells;
}

bool ResultShape::has_key(const pg::Row& row, Cells key_values) const {
    for (std::size_t i = 0; i < key.size(); ++i) {
        if (key_type.compare(i, {row.datum(key[i]), row.is_null(key[i])}, key_values[i]) != 0) {
            return false;
        }
    }
    return true;
}

int ResultShape::compare_keys(Cells a, Cells b) const {
    for (std::size_t i = 0; i < key.size(); ++i) {
        if (const int order = key_type.compare(i, a[i], b[i]); order != 0) {
            return order;
        }
    }
    return 0;
}

bool ResultShape::same(const KeyRow& a, const KeyRow& b) const {
    return a && b ? model::same_cells(fields, *a, *b) : a.has_value() == b.has_value();
}

String ResultShape::display(Cells key_values) const {
    constexpr int shown_bytes = 100; // of a key that is too long
    String whole = model::display(key_type.fields(), key_values);
    if (!is_too_long(key_values)) {
        return whole;
    }
    const int length = pg_mbcliplen(whole.c_str(), static_cast<int>(whole.size()), shown_bytes);
    return text("{}...)", whole.view().substr(0, length));
}

bool ResultShape::is_too_long(Cells key_values) const {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < key.size(); ++i) {
        const int length = fields[key[i]].length;
        if (!key_values[i].isnull) {
            bytes += MAXALIGN(length == -1 ? toast_raw_datum_size(key_values[i].value) : length);
        }
    }
    return bytes > most_key_bytes;
}

} // namespace cdc::transform
