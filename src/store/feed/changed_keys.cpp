#include "store/feed/changed_keys.hpp"

#include "store/views/row_security.hpp"

namespace cdc::store {

void list_changed_keys(const catalog::Instance& instance, capture::Range range, const pg::ResultSet& result) {
    if (pg_class_aclcheck(instance.log_table, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, get_rel_name(instance.log_table));
    }
    require_store_access(instance, GetUserId());
    const capture::ChangeLayout layout(instance, pg::OpenRelation(instance.change_table, AccessShareLock));
    Vector<int> positions;
    Vector<Oid> types;
    for (const int i : instance.key_indexes()) {
        positions.push_back(layout.values[i]);
        types.push_back(instance.columns[i].type.base().type);
    }
    types.push_back(TIMESTAMPTZOID);
    result.require_types(types);
    Vector<Datum> values(types.size());
    Vector<bool> nulls(types.size(), false);
    // What the enabling transaction changed is part of the first load.
    range.after = std::max(range.after, instance.start_lsn);
    scan_changes(instance, layout, {.snapshot = GetActiveSnapshot(), .range = range},
                 [&](TupleTableSlot* row, const Commit& commit) {
                     for (std::size_t i = 0; i < positions.size(); ++i) {
                         values[i] = slot_getattr(row, positions[i] + 1, &nulls[i]);
                     }
                     values.back() = TimestampTzGetDatum(commit.time);
                     result.add(values.data(), nulls.data());
                 });
}

} // namespace cdc::store
