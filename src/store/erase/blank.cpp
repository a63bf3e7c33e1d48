#include "store/erase/blank.hpp"

#include "core/mask.hpp"
#include "pg/role.hpp"
#include "store/schema/shared_values.hpp"

namespace cdc::store {

bool has_bit(const pg::Row& change, int position, const catalog::StoredColumn& column) {
    return !change.is_null(position) && mask::test(pg::bytes_of(change.datum(position)), column.ordinal);
}

Vector<Completion> blanking_of(const catalog::Instance& instance, const capture::ChangeLayout& layout,
                               const pg::Row& change, const Set<int>& indexes, KeptValue kept) {
    Vector<Completion> completions;
    bool had_omitted = false;
    for (const int i : indexes) {
        const catalog::StoredColumn& column = instance.columns[i];
        const bool is_omitted = has_bit(change, layout.omitted, column);
        const int omitted_at = is_omitted ? layout.old_position(i, has_bit(change, layout.mask, column)) : -1;
        had_omitted |= is_omitted;
        for (const int position : {layout.values[i], layout.old_values[i]}) {
            if (position >= 0 && position == omitted_at) {
                completions.push_back({position, kept(column, std::nullopt)});
            } else if (position >= 0 && !change.is_null(position) &&
                       kept(column, NullableDatum{change.datum(position), false}).isnull) {
                completions.push_back({position, {0, true}});
            }
        }
    }
    if (had_omitted) {
        NullableDatum omitted{pg::zeroed_bytea(mask::size_for(static_cast<int>(instance.columns.size()))), true};
        for (const catalog::StoredColumn& column : instance.columns) {
            if (!indexes.contains(column.ordinal - 1) && has_bit(change, layout.omitted, column)) {
                mask::set(pg::bytes_of(omitted.value), column.ordinal);
                omitted.isnull = false;
            }
        }
        completions.push_back({layout.omitted, omitted});
    }
    return completions;
}

int64 blank_versions(const catalog::Instance& instance, Oid table, const Set<int>& indexes, const Sql& condition) {
    if (table == InvalidOid || indexes.empty()) {
        return 0;
    }
    const auto name = [&](int i) { return Sql(Identifier{instance.columns[i].name}); };
    const Sql statement =
        sql("UPDATE {table} SET {blanks} WHERE {condition} AND ({has_value})",
            {{"table", pg::name_of(table)},
             {"blanks", join_each(indexes, [&](int i) { return name(i) + " = NULL"; })},
             {"condition", condition},
             {"has_value", join_each(
                               indexes, [&](int i) { return "num_nulls(" + name(i) + ") = 0"; }, " OR ")}});
    const pg::RunAs owner(instance.owner());
    uint64 blanked = 0;
    pg::with_path_if_needed(get_rel_namespace(table), [&] { blanked = pg::execute(statement); });
    return static_cast<int64>(blanked);
}

void remove_runs_of(const catalog::Instance& instance, const Set<int>& indexes, const Sql& condition) {
    const pg::RunAs owner(instance.owner());
    for (const SharedColumn& column : shared_columns(instance)) {
        if (indexes.contains(column.index)) {
            pg::execute(sql("DELETE FROM {runs} WHERE {condition}",
                            {{"runs", pg::name_of(column.table)}, {"condition", condition}}));
        }
    }
}

} // namespace cdc::store
