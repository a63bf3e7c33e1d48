#include "store/ddl/lookup_indexes.hpp"

#include "catalog/object.hpp"
#include "generated/generate.hpp"

extern "C" {
#include "commands/defrem.h"
}

namespace cdc::store {

String lookup_index_name(Oid table) {
    return ChooseRelationName(get_rel_name(table), nullptr, "_lookup", get_rel_namespace(table), false);
}

void drop_lookup_indexes(Oid table, const String& column, Oid type) {
    if (get_typlen(type) > 0) {
        return;
    }
    for (const pg::Row& row : catalog::query(R"(
            SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE indrelid = $1 AND NOT indisunique AND $2 = ANY (indkey) AND relname ~ '__lookup[0-9]*$')",
                                             {pg::Reference{table}, int32{get_attnum(table, column.c_str())}})) {
        generated::run_as_owner(table, Sql("DROP INDEX ") + pg::name_of(row.get<Oid>(0)));
    }
}

} // namespace cdc::store
