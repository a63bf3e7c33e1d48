#include "model/base/layout.hpp"

namespace cdc::model {

std::size_t Layout::add(const Field& field) {
    columns.push_back({field, Filling::source});
    return columns.size() - 1;
}

std::size_t Layout::add_housekeeping(const Definition& definition, const String& default_name, Oid type,
                                     Filling filling) {
    columns.push_back({{definition.housekeeping_name(default_name), plain_type(type)}, filling, default_name});
    if (filling == Filling::row_number) {
        primary_key = columns.size() - 1;
    }
    return columns.size() - 1;
}

Strings Layout::names(const Columns& chosen) const {
    return names_of(fields(chosen));
}

Strings Layout::present_names() const {
    Strings present;
    for (const LayoutColumn& column : columns) {
        if (!column.is_absent) {
            present.push_back(column.field.name);
        }
    }
    return present;
}

Fields Layout::fields(const Columns& chosen) const {
    Fields found;
    for (const std::size_t column : chosen) {
        found.push_back(columns[column].field);
    }
    return found;
}

Columns Layout::identity() const {
    Columns all = key;
    if (time) {
        all.push_back(*time);
    }
    all.insert(all.end(), ties.begin(), ties.end());
    return all;
}

Columns Layout::journaled() const {
    Columns found;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].is_journaled) {
            found.push_back(i);
        }
    }
    return found;
}

Cells Layout::copy(Cells row) const {
    const Cells copied = new_row();
    std::copy(row.begin(), row.end(), copied.begin());
    return copied;
}

Rows Layout::rows_before(const Rows& stored, TimestampTz since) const {
    Rows older;
    for (const Cells row : stored) {
        if (time && time_of(row[*time]) < since) {
            older.push_back(copy(row));
        }
    }
    return older;
}

} // namespace cdc::model
