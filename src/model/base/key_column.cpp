#include "model/base/key_column.hpp"

extern "C" {
#include "access/nbtree.h"
#include "parser/parse_coerce.h"
#include "utils/typcache.h"
}

namespace cdc::model {
namespace {

bool is_integer(Oid type) {
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool is_string(const pg::ColumnType& type) {
    return TypeCategory(type.type) == TYPCATEGORY_STRING;
}

pg::ColumnType common_type(const pg::ColumnType& a, const pg::ColumnType& b) {
    const auto is_local_time = [](Oid type) { return type == DATEOID || type == TIMESTAMPOID; };
    if (a == b) {
        return a;
    }
    if (is_integer(a.type) && is_integer(b.type)) {
        return get_typlen(a.type) > get_typlen(b.type) ? a : b;
    }
    if (a.type == b.type) {
        return plain_type(a.type);
    }
    return plain_type(is_local_time(a.type) && is_local_time(b.type) ? TIMESTAMPOID : TEXTOID);
}

// The type in which a key of type `own` is compared with a foreign key of type `other` that refers to it.
pg::ColumnType compared_type(const pg::ColumnType& own, const pg::ColumnType& other) {
    const auto is_decimal = [](Oid type) { return is_integer(type) || type == NUMERICOID; };
    if (own == other) {
        return own;
    }
    if (is_decimal(own.type) && is_decimal(other.type) && (own.type == NUMERICOID || other.type == NUMERICOID)) {
        return {NUMERICOID};
    }
    if ((own.type == other.type || (is_string(own) && is_string(other))) &&
        (own.type == BPCHAROID || has_many_spellings(own))) {
        return {own.type, -1, own.collation};
    }
    return common_type(own, other);
}

// Comparing values as they are lets the sources' own indexes serve, so it is done wherever it comes to the same.
Sameness simplest(Sameness sameness, const pg::ColumnType& type) {
    constexpr auto one_spelling =
        std::to_array<Oid>({UUIDOID, DATEOID, BOOLOID, TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID, BYTEAOID});
    const bool has_one_spelling = is_integer(type.type) || contains(one_spelling, type.type) ||
                                  (type.type == NUMERICOID && type.modifier >= 0) || type_is_enum(type.type);
    return has_one_spelling || (sameness == Sameness::same_text && is_exact_text(type)) ? Sameness::equal : sameness;
}

// Folding letter case and blanks makes no two unequal values of such a type alike.
bool is_quantity(Oid type) {
    const Oid element = get_element_type(type);
    const TYPCATEGORY category = TypeCategory(element == InvalidOid ? type : element);
    return category == TYPCATEGORY_NUMERIC || category == TYPCATEGORY_TIMESPAN || category == TYPCATEGORY_RANGE;
}

} // namespace

bool is_loosely_collated(const pg::ColumnType& type) {
    return type.collation != InvalidOid && !get_collation_isdeterministic(type.collation);
}

bool is_exact_text(const pg::ColumnType& type) {
    return (type.type == TEXTOID || type.type == VARCHAROID) && !is_loosely_collated(type);
}

// A B-tree operator class says whether its equal values are stored alike. Older catalogs wrongly say so of intervals.
bool has_many_spellings(const pg::ColumnType& type) {
    if (type.type == NUMERICOID || type.type == INTERVALOID) {
        return type.type == INTERVALOID || type.modifier < 0;
    }
    const TypeCacheEntry* entry = lookup_type_cache(type.type, TYPECACHE_BTREE_OPFAMILY);
    const Oid input = entry->btree_opintype;
    const Oid function = get_opfamily_proc(entry->btree_opf, input, input, BTEQUALIMAGE_PROC);
    return function == InvalidOid ||
           !DatumGetBool(OidFunctionCall1Coll(function, type.collation, ObjectIdGetDatum(input)));
}

KeyColumn key_column(const String& name, const Vector<pg::ColumnType>& types, Sameness sameness) {
    pg::ColumnType stored = types.front();
    pg::ColumnType compared = types.front();
    bool is_decimal = false;
    for (const pg::ColumnType& type : types) {
        is_decimal = is_decimal || compared.type == NUMERICOID;
        stored = common_type(stored, type);
        compared = compared_type(compared, type);
    }
    pg::require_orderable(stored.type);
    if (is_decimal && compared.type == TEXTOID) {
        return {
            {name, compared}, sameness == Sameness::equal ? Sameness::same_text : sameness, stored, true, false, true};
    }
    const bool is_folded = sameness == Sameness::folded_text && !is_quantity(compared.type);
    if (is_folded ? is_loosely_collated(compared) : has_many_spellings(compared) || compared.type != stored.type) {
        return {{name, compared}, is_folded ? sameness : Sameness::equal, stored, true};
    }
    return {{name, stored}, simplest(sameness, stored), stored};
}

Field KeyColumn::normal_field() const {
    if (sameness == Sameness::equal) {
        return field;
    }
    return {field.name, has_many_spellings ? pg::ColumnType{TEXTOID, -1, field.type.collation} : plain_type(TEXTOID)};
}

Sql KeyColumn::normal(const Sql& value) const {
    const Sql as_text = sql(R"((CAST({value} AS text) COLLATE "default"))", {{"value", value}});
    Sql form = sameness == Sameness::equal       ? cast_to(value, field.type)
               : sameness == Sameness::same_text ? as_text
                                                 : sql("nullif(upper(btrim({text})), '')", {{"text", as_text}});
    if (ignores_scale) {
        form = sql("CASE WHEN {form} ~ '^-?[0-9]+[.][0-9]+$' THEN rtrim(rtrim({form}, '0'), '.') ELSE {form} END",
                   {{"form", form}});
    }
    const pg::ColumnType type = normal_field().type;
    if (!is_loosely_collated(type)) {
        return form;
    }
    return sql("({form}::{type})",
               {{"form", form}, {"type", pg::ColumnType{type.type, -1, type.collation}.declaration()}});
}

Sql KeyColumn::spelling(const Sql& value) const {
    KeyColumn exact = *this;
    exact.ignores_scale = false;
    return exact.normal(value);
}

bool KeyColumn::is_plain_in(const pg::ColumnType& type) const {
    const bool is_converted =
        has_many_spellings ? type.type != field.type.type : field.type.type == TEXTOID && !is_exact_text(type);
    const bool is_recollated =
        type.collation != field.type.collation && (is_loosely_collated(type) || is_loosely_collated(field.type));
    return sameness == Sameness::equal && !is_converted && !is_recollated;
}

} // namespace cdc::model
