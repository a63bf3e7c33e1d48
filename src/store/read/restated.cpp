#include "store/read/restated.hpp"

#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::store {
Lsn restated_through(ObjectId object, Snapshot snapshot) {
    return catalog::instance_state(object).capture == catalog::transform_capture
               ? catalog::read_cursor(object, snapshot).value_or(catalog::Cursor{}).compared_lsn
               : no_lsn;
}

bool is_behind_restating(ObjectId model, Lsn position, Snapshot snapshot) {
    return std::ranges::any_of(catalog::edges_from(model), [&](const catalog::Dependency& edge) {
        return restated_through(edge.input, snapshot) > position;
    });
}

bool has_restated_versions(ObjectId object, Lsn after, Lsn through) {
    through = std::min(through, restated_through(object, GetActiveSnapshot()));
    if (through <= after) {
        return false;
    }
    const catalog::Instance store = catalog::get_instance(object);
    const auto has_any = [&](Oid table) {
        return pg::execute(sql("SELECT FROM {table} WHERE {lsn} > $1 AND {lsn} <= $2 LIMIT 1",
                               {{"table", pg::name_of(table)}, {"lsn", stored_header(store, table, Header::lsn)}}),
                           {after, through}, {.see = pg::See::active}) > 0;
    };
    return has_any(store.current_table) || has_any(store.prior_table);
}

} // namespace cdc::store
