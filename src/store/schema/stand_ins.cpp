#include "store/schema/stand_ins.hpp"

namespace cdc::store {
namespace {

constexpr StringView null_flag_prefix = "hdr__was_null_";

} // namespace

String null_flag_name(const catalog::StoredColumn& column) {
    return text("{}{}", null_flag_prefix, column.ordinal);
}

bool is_null_flag(const catalog::StoredColumn& column) {
    return column.name.view().starts_with(null_flag_prefix);
}

const catalog::StoredColumn* null_flag_of(const catalog::Instance& instance, const catalog::StoredColumn& column) {
    const auto found = std::find_if(instance.columns.begin(), instance.columns.end(), [&](const auto& each) {
        return each.dropped && is_null_flag(each) && each.name == null_flag_name(column);
    });
    return found == instance.columns.end() ? nullptr : &*found;
}

// CASE would lose a domain, whose checks would then run as the reader. A subscript out of bounds keeps it.
Sql without_stand_in(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias) {
    const catalog::StoredColumn* flag = null_flag_of(instance, column);
    if (flag == nullptr) {
        return column_of(alias, column.name);
    }
    return sql(get_typtype(column.type.type) == TYPTYPE_DOMAIN ? "(ARRAY[{value}])[CASE WHEN {flag} THEN 2 ELSE 1 END]"
                                                               : "(CASE WHEN {flag} IS NOT TRUE THEN {value} END)",
               {{"value", column_of(alias, column.name)}, {"flag", column_of(alias, flag->name)}});
}

} // namespace cdc::store
