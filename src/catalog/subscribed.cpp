#include "catalog/subscribed.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "catalog/writer.hpp"

namespace cdc::catalog {
namespace {

constexpr int table_column = 0;
constexpr int subscription_column = 1;

Strings subscriptions_seen(ObjectId table, Snapshot snapshot) {
    Strings names;
    scan("subscribed", "subscribed_object_idx", Int32GetDatum(table), snapshot,
         [&](const pg::Row& row) { names.push_back(row.get<String>(subscription_column)); });
    return names;
}

} // namespace

bool lists_subscribed() {
    return has_column("subscribed", "object_id");
}

Strings subscriptions_of(ObjectId table) {
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    return lists_subscribed() ? subscriptions_seen(table, &dirty) : Strings();
}

Set<ObjectId> subscribed_tables(std::optional<StringView> subscription) {
    Set<ObjectId> tables;
    if (!lists_subscribed()) {
        return tables;
    }
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    pg::IndexScan rows(relation("subscribed"), relation("subscribed_object_idx"), &dirty);
    for (rows.seek({}); rows.next();) {
        if (!subscription || rows.row().get<String>(subscription_column) == *subscription) {
            tables.insert(rows.row().get<int32>(table_column));
        }
    }
    return tables;
}

void note_subscribed(ObjectId table, StringView subscription) {
    const String name(subscription);
    if (contains(subscriptions_seen(table, SnapshotSelf), name)) {
        return;
    }
    insert("subscribed", {table, name});
    // Saved plans over the retained changes take times for LSNs.
    if (const Oid log = find_relation(table, role::log); log != InvalidOid) {
        CacheInvalidateRelcacheByRelid(log);
    }
}

} // namespace cdc::catalog
