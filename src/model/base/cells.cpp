#include "model/base/cells.hpp"

#include "pg/instants.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::model {

Field::Field(String field_name, const pg::ColumnType& field_type) : name(std::move(field_name)), type(field_type) {
    get_typlenbyval(type.type, &length, &by_value);
}

bool same_cells(const Fields& fields, Cells a, Cells b) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!fields[i].same(a[i], b[i])) {
            return false;
        }
    }
    return true;
}

Strings names_of(const Fields& fields) {
    Strings names;
    for (const Field& field : fields) {
        names.push_back(field.name);
    }
    return names;
}

Cells copy_cells(const Fields& fields, const pg::Row& row, int first) {
    const Cells cells = make_cells(fields.size());
    for (int i = 0; i < static_cast<int>(fields.size()); ++i) {
        cells[i] = fields[i].copy({row.datum(first + i), row.is_null(first + i)});
    }
    return cells;
}

String display(const Fields& fields, Cells values) {
    Strings names;
    Strings shown;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        names.emplace_back(quote_identifier(fields[i].name.c_str()));
        shown.push_back(values[i].isnull ? String("NULL") : pg::to_text(fields[i].type.type, values[i].value));
    }
    return text("({})=({})", join(names), join(shown));
}

pg::ColumnType plain_type(Oid type) {
    return {type, -1, get_typcollation(type)};
}

Sql cast_to(const Sql& value, const pg::ColumnType& type) {
    return sql("CAST({value} AS {type})", {{"value", value}, {"type", pg::ColumnType{type.type}.name()}});
}

Sql time_literal(TimestampTz time) {
    return pg::instant_literal(time);
}

KeyType::KeyType(Fields key_fields)
    : fields_(std::move(key_fields)), orders_(static_cast<SortSupport>(palloc0(size() * sizeof(SortSupportData)))) {
    for (std::size_t i = 0; i < size(); ++i) {
        const pg::ColumnType& type = fields_[i].type;
        pg::require_orderable(type.type);
        orders_[i].ssup_cxt = CurrentMemoryContext;
        orders_[i].ssup_collation = type.collation;
        PrepareSortSupportFromOrderingOp(lookup_type_cache(type.type, TYPECACHE_LT_OPR)->lt_opr, &orders_[i]);
    }
}

int KeyType::compare(std::size_t column, Cell a, Cell b) const {
    return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &orders_[column]);
}

bool KeyType::starts(const pg::Row& row, Cells key) const {
    for (int i = 0; i < static_cast<int>(size()); ++i) {
        if (compare(i, {row.datum(i), row.is_null(i)}, key[i]) != 0) {
            return false;
        }
    }
    return true;
}

bool KeyType::less(Cells a, Cells b) const {
    for (std::size_t i = 0; i < size(); ++i) {
        if (const int order = compare(i, a[i], b[i]); order != 0) {
            return order < 0;
        }
    }
    return false;
}

// A key that has a NULL gets one more value, with a character for each part that tells whether that part is NULL.
Strings KeyType::to_text(Cells key) const {
    Strings values;
    String nulls;
    for (std::size_t i = 0; i < size(); ++i) {
        values.push_back(key[i].isnull ? String() : pg::to_text(fields_[i].type.type, key[i].value));
        nulls += key[i].isnull ? 'n' : '-';
    }
    if (contains(nulls, 'n')) {
        values.push_back(nulls);
    }
    return values;
}

Cells KeyType::from_text(const Strings& values) const {
    const Cells key = make_cells(size());
    for (std::size_t i = 0; i < size(); ++i) {
        const bool is_null = values.size() > size() && values.back().view().at(i) == 'n';
        key[i] = {is_null ? Datum{} : pg::from_text(fields_[i].type.type, values.at(i)), is_null};
    }
    return key;
}

} // namespace cdc::model
