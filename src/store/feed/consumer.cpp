#include "store/feed/consumer.hpp"

#include "capture/horizon.hpp"
#include "capture/transaction.hpp"
#include "catalog/admin_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "catalog/snapshots.hpp"
#include "pg/error.hpp"
#include "store/feed/feed.hpp"
#include "store/feed/position.hpp"
#include "store/feed/snapshot.hpp"

extern "C" {
#include "tcop/utility.h"
}

namespace cdc::store {
namespace {

catalog::Options options_for(const Vector<ObjectId>& sources, bool takes_snapshot) {
    Set<String> names;
    for (const ObjectId id : sources) {
        names.insert(catalog::get_object(id).name);
    }
    catalog::Options options;
    options.set("sources", Strings(names.begin(), names.end()));
    if (takes_snapshot) {
        options.set("snapshot", true);
    }
    return options;
}

// The default of `snapshot` is not stored, but the message shows it.
void require_same_definition(const catalog::Object& consumer, catalog::Options repeated) {
    catalog::Options stored = consumer.options;
    for (catalog::Options* side : {&stored, &repeated}) {
        side->set("snapshot", side->flag("snapshot"));
    }
    stored.require_same(repeated, consumer.display(), "Pass replace => true to redefine it.");
}

// A table that this transaction enables has its first change after the commit.
// The consumer may have been dropped or redefined since.
void start_after_commit(ObjectId table, Lsn lsn, int64 consumer_id) {
    const std::optional<catalog::Object> consumer = catalog::find_object(static_cast<ObjectId>(consumer_id));
    const Vector<ObjectId> sources = consumer ? catalog::dependencies_of(consumer->id) : Vector<ObjectId>();
    if (!consumer || !contains(sources, table)) {
        return;
    }
    catalog::advance_cursor(consumer->id, lsn);
    if (consumer->options.flag("snapshot") && catalog::snapshots_of(consumer->id, pg::LatestSnapshot()).empty()) {
        take_snapshots(*consumer, sources);
    }
}

// The position from which a source's changes are all retained.
Lsn first_position(ObjectId source) {
    return std::max(catalog::get_instance(source).start_lsn,
                    catalog::read_cursor(source).value_or(catalog::Cursor{}).min_lsn - 1);
}

// The consumer has passed some events of the transaction that it is in, and would never get the source's among them.
void require_whole_transaction(const catalog::Object& consumer, ObjectId source) {
    const pg::LatestSnapshot snapshot;
    const Position position = read_position(consumer, snapshot);
    if (capture::first_commit(source, {position.cursor, position.acknowledged.lsn}, snapshot)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} is in the middle of a transaction that also changed {}", consumer.display(),
                      catalog::get_object(source).display()),
                 {.hint = "Acknowledge the transaction's last event, and repeat the call."});
    }
}

// A snapshot's events have the LSN of the cursor, so that stays where it is.
void require_no_snapshot(const catalog::Object& consumer) {
    if (has_unread_snapshot(consumer.id)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} has yet to read its snapshot", consumer.display()),
                 {.hint = "Read it with cdc_read and cdc_ack, and repeat the call."});
    }
    abandon_snapshots(consumer.id);
}

// A new source whose changes begin after the position moves the consumer there, if that passes over no other change.
void replace_sources(catalog::Object consumer, const Vector<ObjectId>& sources, bool takes_snapshot) {
    const Lsn position = lock_position(consumer);
    consumer = catalog::reread(consumer);
    const Vector<ObjectId> before = catalog::dependencies_of(consumer.id);
    catalog::set_dependencies(consumer.id, sources);
    for (const ObjectId source : before) {
        if (!takes_snapshot || !contains(sources, source)) {
            catalog::remove_snapshot(consumer.id, source);
        }
    }
    Vector<ObjectId> added;
    Lsn start = position;
    for (const ObjectId source : sources) {
        if (contains(before, source)) {
            continue;
        }
        if (starts_at_commit(source)) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("cannot add {} to {} in the transaction that enables it",
                          catalog::get_object(source).display(), consumer.display()),
                     {.hint = "Commit first."});
        }
        require_whole_transaction(consumer, source);
        added.push_back(source);
        start = std::max(start, first_position(source));
    }
    const pg::LatestSnapshot snapshot;
    for (const ObjectId source : start > position ? before : Vector<ObjectId>()) {
        if (contains(sources, source) &&
            (capture::first_commit(source, {position, start}, snapshot) || max_lsn(source, start, snapshot) < start)) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("{} has unread changes of {} from before those of a new source begin", consumer.display(),
                          catalog::get_object(source).display()),
                     {.hint = "Read them with cdc_next_range, and repeat the call."});
        }
    }
    if (start > position) {
        require_no_snapshot(consumer);
        catalog::advance_cursor(consumer.id, start);
    }
    if (const Vector<ObjectId>& copied = consumer.options.flag("snapshot") ? added : sources;
        takes_snapshot && !copied.empty()) {
        take_snapshots(consumer, copied);
    }
    consumer.options = options_for(sources, takes_snapshot);
    catalog::update_object(consumer);
    catalog::log_admin_call("cdc_alter", consumer.name);
}

} // namespace

catalog::Object create_consumer(const String& name, const Vector<ObjectId>& sources, Lsn start, bool replace,
                                bool takes_snapshot) {
    if (name.empty() || sources.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a consumer needs a name and at least one source");
    }
    catalog::Object consumer{.name = name,
                             .kind = catalog::kind::consumer,
                             .declared_owner = GetUserId(),
                             .options = options_for(sources, takes_snapshot),
                             .last_error = {}};
    if (std::optional<catalog::Object> existing = catalog::find_object(name);
        existing && existing->kind == consumer.kind) {
        catalog::require_owner(*existing);
        if (!replace) {
            require_same_definition(*existing, consumer.options);
        } else if (existing->options.all() != consumer.options.all()) {
            replace_sources(*existing, sources, takes_snapshot);
        }
        return std::move(*existing);
    }
    catalog::insert_object(consumer);
    catalog::set_dependencies(consumer.id, sources);
    // The consumer starts no later than a transform is applied, so that it gets what the transform has yet to show.
    for (const ObjectId source : sources) {
        if (catalog::get_instance(source).is_derived()) {
            const pg::LatestSnapshot snapshot;
            catalog::require_cursor(source, snapshot);
            start = max_lsn(source, start, snapshot);
        }
    }
    for (const ObjectId source : sources) {
        if (starts_at_commit(source)) {
            capture::at_commit(source, start_after_commit, consumer.id);
        }
        // A cleanup may have passed `start` while this waited for the source.
        start = std::max(start, first_position(source));
    }
    catalog::advance_cursor(consumer.id, start);
    if (takes_snapshot) {
        take_snapshots(consumer, sources);
    }
    return consumer;
}

capture::Range next_range(const catalog::Object& consumer) {
    PreventCommandIfReadOnly("cdc_next_range()");
    Lsn through = capture::read_horizon(GetActiveSnapshot());
    const Lsn position = lock_position(consumer);
    require_no_snapshot(consumer);
    for (const ObjectId source : catalog::dependencies_of(consumer.id)) {
        through = max_lsn(source, through, GetActiveSnapshot());
    }
    if (through > position) {
        remove_chunks(consumer.id);
        catalog::advance_cursor(consumer.id, through);
    }
    return {position, std::max(position, through)};
}

void acknowledge(const String& name, ObjectId source, Lsn lsn) {
    const catalog::Object consumer = create_consumer(name, {source}, lsn, false, false);
    if (lock_position(consumer) != lsn) {
        catalog::advance_cursor(consumer.id, lsn);
    }
}

} // namespace cdc::store
