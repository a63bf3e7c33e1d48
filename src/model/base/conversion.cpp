#include "model/base/conversion.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace cdc::model {

bool may_round(const pg::ColumnType& from, const pg::ColumnType& to) {
    if (from.type == to.type && (to.modifier < 0 || to.modifier == from.modifier)) {
        return false;
    }
    if (const Oid a = get_element_type(from.type), b = get_element_type(to.type); type_is_array(from.type)) {
        return b != InvalidOid && may_round({getBaseType(a), from.modifier}, {getBaseType(b), to.modifier});
    }
    constexpr auto integers = std::to_array<Oid>({INT2OID, INT4OID, INT8OID});
    if (contains(integers, from.type) && (contains(integers, to.type) || (to.type == NUMERICOID && to.modifier < 0))) {
        return false;
    }
    // Blanks at the end don't count in char(n), and anything else that is too long for it is an error.
    const bool is_cut = to.type == NAMEOID || to.type == CHAROID || (to.type == VARCHAROID && to.modifier >= 0);
    const bool is_rounded =
        contains(std::array{TYPCATEGORY_NUMERIC, TYPCATEGORY_DATETIME, TYPCATEGORY_TIMESPAN}, TypeCategory(to.type));
    return (is_rounded || (is_cut && TypeCategory(from.type) == TYPCATEGORY_STRING)) &&
           can_coerce_type(1, &to.type, &from.type, COERCION_EXPLICIT);
}

Sql is_exact(const Sql& value, const pg::ColumnType& from, const pg::ColumnType& to) {
    return sql("CAST(CAST({value} AS {to}) AS {from}) {equals} ({value})",
               {{"value", value},
                {"to", to.name()},
                {"from", pg::ColumnType{from.type}.name()},
                {"equals", pg::equality_operator(from.type)}});
}

Sql if_exact(const Sql& value, const pg::ColumnType& from, const pg::ColumnType& to) {
    return may_round(from, to) ? sql("CASE WHEN {is_exact} THEN {value} END",
                                     {{"is_exact", is_exact(value, from, to)}, {"value", value}})
                               : value;
}

} // namespace cdc::model
