#include "store/health/replaced_source.hpp"

#include "catalog/awaited.hpp"
#include "catalog/cursor.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/error.hpp"
#include "store/ddl/takeover.hpp"
#include "store/health/health.hpp"
#include "store/load/load.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/method.hpp"

namespace cdc::store {
namespace {

// Tables of this size together are compared in a fraction of a second, which the source's users spend waiting.
constexpr int64 largest_quick_comparison = int64{16} * 1024 * 1024;

// A transaction's own snapshot may be older than the store.
bool is_quick_to_compare(const catalog::Instance& instance) {
    int64 bytes = 0;
    for (const Oid table : {instance.source, instance.current_table, instance.change_table}) {
        bytes += stored_bytes(table).value_or(0);
    }
    return bytes <= largest_quick_comparison && !IsolationUsesXactSnapshot() && !catalog::awaits_reshaping(instance.id);
}

bool awaits_comparison(ObjectId id) {
    return catalog::instance_state(id).enabled && catalog::has_stale_mark(id, replaced_source) &&
           method_of(id).sees_writes() && catalog::read_cursor(id);
}

} // namespace

void date_takeover(ObjectId id) {
    if (!awaits_comparison(id)) {
        return;
    }
    // Whatever fails here, the next apply meets again and reports.
    pg::attempt([&] {
        const pg::LocalSettings settings;
        settings.set("lock_timeout", "100ms");
        if (is_quick_to_compare(catalog::get_instance(id))) {
            generated::lock_object_for_ddl(id);
            repair(catalog::get_instance(id), 1, false);
        }
    });
    if (awaits_comparison(id)) {
        begin_gap(catalog::get_instance(id), Gap::whole_table);
    }
}

} // namespace cdc::store
