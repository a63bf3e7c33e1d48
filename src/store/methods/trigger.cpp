// capture => 'trigger': the source's writers record their own changes.
#include "capture/transaction.hpp"
#include "catalog/subscribed.hpp"
#include "catalog/version.hpp"
#include "generated/ddl_locks.hpp"
#include "store/ddl/follow.hpp"
#include "store/health/health.hpp"
#include "store/load/load.hpp"
#include "store/schema/source.hpp"
#include "store/schema/triggers.hpp"
#include "store/health/mend.hpp"
#include "catalog/awaited.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

void require_key_at_commit(ObjectId id, Lsn /*lsn*/, int64 /*argument*/) {
    if (const std::optional<Instance> instance = catalog::find_instance(id);
        instance && is_followed(*instance) && !catalog::awaits(id, catalog::Awaited::key)) {
        require_key(*instance);
    }
}

class TriggerMethod final : public CaptureMethod {
public:
    constexpr TriggerMethod() : CaptureMethod(catalog::trigger_capture, ChangeOrigin::writers) {}

    bool has_local_times(ObjectId instance) const override { return !catalog::is_subscribed(instance); }

    void check_source(Oid source, Oid table) const override { check_partitions(source, table); }

    bool check_key(Oid source, const Strings& key, const String& hint, Oid without_index) const override {
        return store::check_key(source, key, hint, without_index);
    }

    // As CREATE TRIGGER would: it waits for the writers that are at work, and keeps new ones out until the commit.
    void lock_source(Oid source) const override { pg::lock_leaves(source, ShareRowExclusiveLock); }

    void attach(const Instance& instance) const override { install_triggers(instance, instance.source, true); }

    bool is_attached(const Instance& instance) const override {
        return trigger_defect(instance.source, pg::LatestSnapshot()) == nullptr;
    }

    bool follows_ddl(const Instance& instance) const override { return has_row_trigger(instance.source); }

    int64 load(const Instance& instance, Lsn lsn, pg::TableWriter::Inserts inserts) const override {
        return load_source(instance, lsn, inserts);
    }

    bool fetch(const Instance& instance, bool /*compare*/, bool insist) const override {
        return catalog::is_stale(instance.id, pg::LatestSnapshot()) &&
               mend(instance.id, insist ? Pace::at_once : Pace::one_piece);
    }

    std::optional<Defect> find_defect(ObjectId instance, Oid source, Snapshot snapshot) const override {
        if (!pg::relation_exists(source)) {
            return Defect{"its source was dropped while event triggers were off", true,
                          "Call cdc_disable_table, which keeps its history."};
        }
        if (const std::optional<pg::Defect> defect = pg::citus_defect(source)) {
            return describe_defect(source, *defect);
        }
        for (const Oid leaf : pg::leaves_of(source, NoLock)) {
            if (const std::optional<pg::Defect> defect = pg::storage_defect(leaf)) {
                return describe_defect(leaf, *defect);
            }
            if (find_inheritance_children(leaf, NoLock) != NIL) {
                return describe_defect(leaf,
                                       {"has tables that inherit from it", "Use ALTER TABLE ... NO INHERIT on them."});
            }
        }
        if (!knows_partitions(instance, source)) {
            return Defect{"its partitions changed while event triggers were off"};
        }
        const char* reason = trigger_defect(source, snapshot);
        return reason == nullptr
                   ? std::nullopt
                   : std::optional(Defect{
                         reason, false,
                         "Repeat its cdc_enable_table call, which turns the triggers on and records the difference."});
    }

    void follow_table(const Instance& instance, Oid table) const override {
        for (const Oid partition : install_triggers(instance, table, false)) {
            mark_attached(instance, partition);
        }
        if (table == instance.source) {
            release_former_partitions(instance);
        }
        if (const char* defect = trigger_defect(table, pg::LatestSnapshot())) {
            catalog::mark_stale(instance.id, defect);
        }
    }

    // The key's constraints may be gone for a part of a transaction, which holds the table exclusively. Rows may then
    // lack a key of their own, so they aren't recorded.
    void follow_key(const Instance& instance) const override {
        const KeyGuard guard = find_key_guard(instance.source, instance.key_names());
        if (!guard.defect.empty()) {
            capture::at_commit(instance.id, require_key_at_commit);
        }
        capture::suspend(instance.id, !guard.defect.empty());
        if (guard.is_deferrable && !instance.deferrable_key) {
            generated::lock_object_for_ddl(instance.id); // readers look the flag up at each scan
            catalog::require_own_version();
            Instance changed = catalog::get_instance(instance.id);
            changed.deferrable_key = true;
            catalog::save_instance(changed);
        }
    }

    void detach(const Instance& instance) const override {
        if (pg::relation_exists(instance.source)) {
            pg::lock_leaves(instance.source, AccessExclusiveLock);
        }
        remove_triggers(instance);
    }
};

const TriggerMethod trigger_method;
const MethodRegistration trigger_registration(trigger_method);

} // namespace
} // namespace cdc::store
