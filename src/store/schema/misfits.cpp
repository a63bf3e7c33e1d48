#include "store/schema/misfits.hpp"

#include "pg/conversion.hpp"
#include "core/mask.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::store {

using catalog::Instance;
using catalog::StoredColumn;

Vector<const StoredColumn*> misfit_columns(const Instance& instance, const StoredColumn& column) {
    Vector<const StoredColumn*> found;
    for (const StoredColumn& kept : instance.columns) {
        if (kept.misfit_of == column.ordinal) {
            found.push_back(&kept);
        }
    }
    return found;
}

Sql is_misfit(const Instance& instance, const StoredColumn& column, ColumnSql value_of) {
    const Vector<const StoredColumn*> kept = misfit_columns(instance, column);
    return kept.empty() ? Sql("false")
                        : sql("(pg_catalog.num_nulls({value}) OPERATOR(pg_catalog.=) 1 AND "
                              "pg_catalog.num_nonnulls({kept}) OPERATOR(pg_catalog.>) 0)",
                              {{"value", value_of(column)},
                               {"kept", join_each(kept, [&](const StoredColumn* each) { return value_of(*each); })}});
}

// Both branches are the column, since a NULL there would run the checks of its domain as the reader.
Sql checked_value(const Instance& instance, const StoredColumn& column, const Sql& alias) {
    Sql value = without_stand_in(instance, column, alias);
    Sql cases;
    for (const StoredColumn* kept : misfit_columns(instance, column)) {
        cases += sql(" WHEN cdc.refuse_misfit({name}, {kept_as}, {kept}) THEN {value}",
                     {{"name", Literal{column.name}},
                      {"kept_as", Literal{kept->name}},
                      {"kept", column_of(alias, kept->name)},
                      {"value", value}});
    }
    return cases.empty() ? value
                         : sql("CASE WHEN pg_catalog.num_nulls({value}) OPERATOR(pg_catalog.=) 0 THEN {value} {cases} "
                               "ELSE {value} END",
                               {{"value", value}, {"cases", cases}});
}

pg::ColumnType readable_type(const Instance& instance, const StoredColumn& column) {
    pg::ColumnType type = column.type.base();
    for (const StoredColumn* kept : misfit_columns(instance, column)) {
        type = pg::type_for_both(kept->type, type);
    }
    return type;
}

Sql readable_value(const Instance& instance, const StoredColumn& column) {
    const pg::ColumnType type = readable_type(instance, column);
    Vector<const StoredColumn*> places = misfit_columns(instance, column);
    places.insert(places.begin(), &column);
    const auto value = [&](const StoredColumn* each) {
        const Sql cast = pg::cast_plainly(without_stand_in(instance, *each, {}), each->type, type);
        return type.collation == InvalidOid ? cast : cast + R"( COLLATE "default")";
    };
    return sql("coalesce({values})::{type}", {{"values", join_each(places, value)}, {"type", type.declaration()}});
}

std::optional<Sql> changed_original(const Instance& instance, const StoredColumn& column) {
    Vector<Sql> tests;
    for (const StoredColumn& kept : instance.columns) {
        if (kept.original_of == column.ordinal) {
            tests.push_back(is_in_mask(kept));
        }
    }
    return tests.empty() ? std::nullopt : std::optional(Sql("(") + join(tests, " OR ") + ")");
}

Instance with_misfits_compared(Instance instance) {
    for (StoredColumn& column : instance.columns) {
        if (is_null_flag(column) || (column.misfit_of != 0 && !instance.columns[column.misfit_of - 1].dropped)) {
            column.dropped = false;
        }
    }
    return instance;
}

Sql is_in_mask(const StoredColumn& column) {
    return sql("CASE WHEN length(hdr__mask) > {byte} "
               "THEN get_bit(hdr__mask, 8 * (length(hdr__mask) - 1 - {byte}) + {bit}) = 1 ELSE false END",
               {{"byte", (column.ordinal - 1) / 8}, {"bit", (column.ordinal - 1) % 8}});
}

Sql with_bit_where(const Sql& mask, int ordinal, const Sql& condition) {
    const Datum bit = pg::zeroed_bytea(mask::size_for(ordinal));
    mask::set(pg::bytes_of(bit), ordinal);
    return sql("cdc.mask_or({mask}, CASE WHEN {condition} THEN {bit}::bytea ELSE '' END)",
               {{"mask", mask}, {"condition", condition}, {"bit", Literal{pg::to_text(BYTEAOID, bit)}}});
}

} // namespace cdc::store
