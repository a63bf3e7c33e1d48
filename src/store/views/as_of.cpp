#include "store/views/as_of.hpp"

#include "store/schema/misfits.hpp"

namespace cdc::store {

// LEAST makes 'infinity' an instant within the open versions.
Sql as_of_query(const catalog::Instance& instance, const QualifiedName& live_history) {
    const auto value = [&](const String& name) { return checked_value(instance, *instance.find_column(name), "v"); };
    return sql(
        R"(
        SELECT {columns} FROM {view} v
        WHERE cdc.require_history({instance}, $1) AND NOT v.hdr__deleted
          AND v.hdr__from_timestamp <= $1 AND v.hdr__to_timestamp > LEAST($1, timestamptz '290000-01-01 UTC'))",
        {{"columns", join_each(instance.live_names(), value)}, {"view", live_history}, {"instance", instance.id}});
}

} // namespace cdc::store
