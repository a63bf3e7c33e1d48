#include "store/lifecycle/following.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/relations.hpp"
#include "generated/new_objects.hpp"
#include "generated/publications.hpp"
#include "pg/memory.hpp"
#include "store/ddl/retype.hpp"
#include "store/lifecycle/disable.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/request.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/schema/task.hpp"
#include "store/views/objects.hpp"

extern "C" {
#include "access/twophase.h"
#include "catalog/pg_inherits.h"
}

namespace cdc::store {
namespace {

// Well below the default deadlock_timeout, so that no transaction of the application is cancelled for this wait.
constexpr const char* longest_lock_wait = "100ms";

constexpr int64 longest_retry_pause = USECS_PER_MINUTE;

// What is wrong with a table itself is nearly always mended by DDL on that table, whose commit tries it again.
// That doesn't hold for a table with partitions or children.
constexpr int64 pause_for_defect = USECS_PER_HOUR;

// The locks that enabling a table holds at its peak, and those that its load takes again as the transaction commits.
constexpr int64 locks_while_enabling = 100;
constexpr int64 locks_at_commit = 10;

// Half of the server's lock table stays free for the application.
class LockRoom {
public:
    bool admits_table() {
        const int64 capacity = static_cast<int64>(max_locks_per_xact) * (MaxBackends + max_prepared_xacts);
        promised_ += locks_at_commit;
        is_full_ = is_full_ || GetLockStatusData()->nelements + locks_while_enabling + promised_ > capacity / 2;
        return !is_full_;
    }

private:
    int64 promised_ = 0;
    bool is_full_ = false;
};

std::optional<FollowedSchema> schema_that_lacks(Oid table) {
    std::optional<FollowedSchema> schema = schema_following(table);
    return schema && !is_captured(table) && !reason_left_uncaptured(table) ? std::move(schema) : std::nullopt;
}

// Another instance may have the default names: that of a renamed table, or of a dropped one with another key or owner.
EnableRequest with_free_names(EnableRequest request, const catalog::Object& task) {
    request.capture_instance.reset();
    request.view_name.reset();
    catalog::Object object = describe_object(request);
    object.task = task.id;
    const String qualified = object.name;
    const String plain = object.options.text("view_name");
    for (int number = 1;; ++number) {
        const String suffix = number == 1 ? String() : text("_{}", number);
        object.name = qualified + suffix;
        for (const String& stem : {plain + suffix, object.name}) {
            object.options.set("view_name", stem);
            if (!catalog::find_object(object.name) && !is_stem_taken(object, pg::owner_of(request.source))) {
                request.capture_instance = object.name;
                request.view_name = stem;
                return request;
            }
        }
    }
}

// A table whose capture has ended keeps the options that it had, and its history if its key allows.
class Attempt {
public:
    Attempt(Oid table, const FollowedSchema& schema, bool may_load)
        : table_(table), earlier_(catalog::find_user(table, catalog::role::source)), schema_(schema),
          may_load_(may_load) {}

    void run() const {
        bool has_defect = true;
        const ErrorData* error = generated::attempt_without_new_locks([&] {
            const pg::RunAs owner(pg::owner_of(table_));
            owner.settings().set("lock_timeout", longest_lock_wait);
            const EnableRequest request = make_request();
            describe_instance(request);
            has_defect = false;
            if (earlier_ == 0 || !try_to_resume(request)) {
                start_anew(request);
            }
        });
        if (error != nullptr) {
            note_failure(*error, has_defect && is_about_table(error->sqlerrcode));
        }
    }

private:
    EnableRequest make_request() const {
        EnableRequest request = earlier_ == 0 ? schema_.options : request_to_resume(earlier_);
        request.source = table_;
        request.call = "cdc_enable_schema";
        request.initial_load = may_load_ ? schema_.options.initial_load : "background";
        request.allow_publication = schema_.options.allow_publication;
        request.standing_exclusions = schema_.options.excluded_columns;
        return narrowed(request);
    }

    static bool try_to_resume(const EnableRequest& request) {
        ErrorData* error = pg::attempt([&] { enable_table(request); });
        if (error != nullptr && !is_about_table(error->sqlerrcode)) {
            ReThrowError(error);
        }
        return error == nullptr;
    }

    // The checks that would fail on every retry come first, before enabling locks the table's writers out.
    void start_anew(const EnableRequest& request) const {
        check_options(request);
        if (!request.allow_publication) {
            generated::require_no_publication(pg::display_name(table_));
        }
        enable_table(with_free_names(request, task_to_join(request.task)));
    }

    void note_failure(const ErrorData& error, bool has_defect) const {
        constexpr int32 most_doublings = 10;
        const String reason = reason_in(error, table_);
        const TimestampTz now = GetCurrentTimestamp();
        if (has_defect && !has_subclass(table_)) {
            note_skip(table_, {reason, now + pause_for_defect});
            return;
        }
        const Skip last = find_skip(table_).value_or(Skip{});
        const int64 pause = std::min(USECS_PER_SEC << std::min(last.failures, most_doublings), longest_retry_pause);
        note_skip(table_, {reason, now + pause, last.failures + 1,
                           has_defect ? std::nullopt : std::optional(last.failing_since.value_or(now))});
    }

    Oid table_;
    ObjectId earlier_;
    const FollowedSchema& schema_;
    bool may_load_;
};

// Why a committing transaction leaves a table to the worker; null if it doesn't.
const char* reason_to_put_off(Oid table, LockRoom& room) {
    // Enabling reads and writes the catalog, so two such transactions could not both commit.
    if (IsolationIsSerializable()) {
        return "it awaits the worker, because its transaction was SERIALIZABLE";
    }
    // The wrapper may have ended its part of the transaction already.
    if (get_rel_relkind(table) == RELKIND_FOREIGN_TABLE) {
        return "it awaits the worker, because it is a foreign table";
    }
    return room.admits_table() ? nullptr : "it awaits the worker, because the lock table was half full";
}

// The refusal to drop a key's column has the SQLSTATE of one that protects a user's view, so its hint tells them apart.
bool is_for_sake_of_capture(const ErrorData& refusal) {
    return is_about_table(refusal.sqlerrcode) || (refusal.hint != nullptr && StringView(refusal.hint) == new_key_hint);
}

} // namespace

void capture_followed_tables(const Vector<Oid>& tables) {
    LockRoom room;
    for (const Oid table : tables) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const ErrorData* error = pg::attempt([&] {
            const std::optional<FollowedSchema> schema = schema_that_lacks(table);
            if (!schema) {
                return;
            }
            if (const char* reason = reason_to_put_off(table, room)) {
                note_skip(table, {reason, GetCurrentTimestamp()});
                return;
            }
            // A first load takes a snapshot of its own, but the comparison that resumes a history doesn't.
            const bool may_load = !IsolationUsesXactSnapshot() || catalog::find_user(table, catalog::role::source) == 0;
            Attempt(table, *schema, may_load).run();
        });
        if (error != nullptr) {
            pg::report(WARNING, error->sqlerrcode, text("could not capture a new table: {}", error->message),
                       {.hint = "cdc.uncaptured_tables lists it. Call cdc_enable_schema again."});
        }
    }
}

bool retry_followed_table() {
    constexpr std::size_t most_to_pass_over = 100;
    for (const Oid table : tables_to_retry(most_to_pass_over)) {
        // The lock keeps out other workers, and the DDL whose commit would try the table too.
        if (!ConditionalLockRelationOid(table, ShareUpdateExclusiveLock)) {
            continue;
        }
        if (const std::optional<FollowedSchema> schema = schema_that_lacks(table)) {
            Attempt(table, *schema, false).run();
        } else if (const std::optional<Skip> skip = find_skip(table); skip && !skip->retry_at) {
            note_skip(table, *skip);
        } else {
            clear_skip(table);
        }
        return !contains(tables_to_retry(most_to_pass_over), table);
    }
    return false;
}

bool follow_or_end(ObjectId id, FunctionRef<void()> follow) {
    const Oid source = catalog::find_relation(id, catalog::role::source);
    if (!is_followed_table(source)) {
        follow();
        return true;
    }
    ErrorData* error = pg::attempt(follow);
    if (error == nullptr) {
        return true;
    }
    if (!is_for_sake_of_capture(*error)) {
        ReThrowError(error);
    }
    stop_capture(id);
    catalog::log_admin_call("cdc_disable_table", catalog::get_object(id).name);
    note_skip(source, {reason_in(*error, source), GetCurrentTimestamp()});
    pg::report(
        WARNING, ERRCODE_WARNING, text("the capture of {} has ended", pg::display_name(source)),
        {.detail = text("Outside a followed schema, this would have been refused: {}.", message_about(*error, source)),
         .hint = "Its history is kept, and capture starts again once the table allows it."});
    return false;
}

void leave_uncaptured(Oid table, const char* reason) {
    if (is_followed_schema(get_rel_namespace(table))) {
        note_skip(table, {reason});
    }
}

// A disabled table without a note was disabled before it came to be followed.
std::optional<String> reason_left_uncaptured(Oid table) {
    if (const std::optional<Skip> skip = find_skip(table)) {
        return skip->retry_at ? std::nullopt : std::optional(skip->reason);
    }
    const bool is_disabled = catalog::find_user(table, catalog::role::source) != 0 && !is_captured(table);
    return is_disabled ? std::optional<String>(disabled_by_user) : std::nullopt;
}

void note_until_altered(Oid table, const char* reason) {
    if (is_followed_schema(get_rel_namespace(table)) && !reason_left_uncaptured(table)) {
        note_skip(table, {reason, at_next_ddl});
    }
}

bool is_interrupted(Oid table) {
    return catalog::find_user(table, catalog::role::source) != 0 && !is_captured(table) &&
           !reason_left_uncaptured(table);
}

bool is_captured(Oid table) {
    const ObjectId id = catalog::find_user(table, catalog::role::source);
    return id != 0 && catalog::instance_state(id).enabled;
}

} // namespace cdc::store
