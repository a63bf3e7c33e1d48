#include "transform/query/input_indexes.hpp"

#include "pg/role.hpp"
#include "pg/scan.hpp"
#include "store/schema/long_values.hpp"
#include "transform/query/images.hpp"
#include "store/ddl/lookup_indexes.hpp"

extern "C" {
#include "catalog/pg_am.h"
}

namespace cdc::transform {
namespace {

int32 most_bytes(const pg::ColumnType& type) {
    const int32 bytes = get_typlen(type.type) > 0 ? get_typlen(type.type) : type_maximum_size(type.type, type.modifier);
    return bytes > 0 ? bytes : PG_INT32_MAX;
}

bool leads_an_index(Oid table, const pg::Column& column) {
    const List* indexes = RelationGetIndexList(pg::OpenRelation(table, AccessShareLock));
    for (int i = 0; i < list_length(indexes); ++i) {
        const pg::OpenRelation index(list_nth_oid(indexes, i), AccessShareLock);
        if (index->rd_index->indisvalid && !pg::is_partial(index) && index->rd_rel->relam != BRIN_AM_OID &&
            index->rd_index->indkey.values[0] == column.position + 1) {
            return true;
        }
    }
    return false;
}

} // namespace

bool EntryRoom::take(const pg::ColumnType& type) {
    const int32 bytes = most_bytes(type.base());
    if (bytes > store::most_entry_bytes - bytes_ || columns_ + 1 >= INDEX_MAX_KEYS) {
        return false;
    }
    bytes_ += bytes;
    ++columns_;
    return true;
}

void index_table(Oid table, const Strings& names, const String& then) {
    if (!pg::acts_for(pg::owner_of(table))) {
        return;
    }
    const Vector<pg::Column> columns = pg::columns_of(table);
    Strings short_ones;
    EntryRoom room;
    for (const String& name : names) {
        const pg::Column& column = *pg::find_column(columns, name);
        if (is_orderable(column.type.type) && room.take(column.type)) {
            short_ones.push_back(name);
        }
    }
    if (short_ones.empty()) {
        return;
    }
    if (!then.empty()) {
        short_ones.push_back(then);
    }
    Vector<int> positions;
    for (const String& name : short_ones) {
        positions.push_back(pg::find_column(columns, name)->position);
    }
    if (pg::find_index(pg::OpenRelation(table, AccessShareLock), {positions.data(), positions.size()}) == InvalidOid) {
        store::create_index(table, sql("CREATE INDEX {name} ON {table} ({columns})",
                                       {{"name", Identifier{store::lookup_index_name(table)}},
                                        {"table", pg::name_of(table)},
                                        {"columns", column_list(short_ones)}}));
    }
}

void index_long_values(Oid table, const Strings& names) {
    for (const pg::Column& column : pg::columns_of(table)) {
        const pg::ColumnType type = column.type.base();
        if (!contains(names, column.name) || most_bytes(type) <= store::most_entry_bytes ||
            !pg::acts_for(pg::owner_of(table)) || leads_an_index(table, column)) {
            continue;
        }
        if (const std::optional<Sql> method = store::method_for_long_values(column.type)) {
            store::create_index(
                table, sql("CREATE INDEX ON {table} USING {method} ({column})",
                           {{"table", pg::name_of(table)}, {"method", *method}, {"column", Identifier{column.name}}}));
        }
    }
}

bool has_index_for(Oid table, const Strings& names) {
    return std::ranges::any_of(pg::columns_of(table), [&](const pg::Column& column) {
        return contains(names, column.name) && leads_an_index(table, column);
    });
}

} // namespace cdc::transform
