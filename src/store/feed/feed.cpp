#include "store/feed/feed.hpp"

#include "capture/commit_log.hpp"
#include "capture/commit_times.hpp"
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "catalog/object.hpp"
#include "catalog/subscribed.hpp"
#include "pg/error.hpp"
#include "store/read/derived_progress.hpp"
#include "store/schema/method.hpp"

namespace cdc::store {
namespace {

// A transform's commit whose time comes from another server has an LSN that may be no transaction's.
bool is_mapped(const capture::CommitRow& commit) {
    return commit.changes() > 0 &&
           (commit.tables() > 0 || (commit.time() == commit.lsn() && has_local_times(commit.instance())));
}

std::optional<Lsn> last_lsn_through(TimestampTz instant, Lsn horizon) {
    std::optional<Lsn> last;
    const auto look_in = [&](std::optional<ObjectId> table, capture::Range range) {
        capture::CommitScan commits(table, {range.after, std::min(range.through, horizon)}, GetActiveSnapshot());
        while (commits.next(BackwardScanDirection)) {
            if (is_mapped(commits.row())) {
                last = std::max(last.value_or(no_lsn), commits.row().lsn());
                return;
            }
        }
    };
    look_in(std::nullopt, {.through = instant});
    for (const ObjectId table : catalog::subscribed_tables()) {
        look_in(table, {instant, capture::lsn_at(table, instant, GetActiveSnapshot())});
    }
    return last;
}

std::optional<Lsn> first_lsn_after(TimestampTz instant, Lsn horizon) {
    const Set<ObjectId> subscribed = catalog::subscribed_tables();
    for (capture::CommitScan commits(std::nullopt, {instant, horizon}, GetActiveSnapshot()); commits.next();) {
        CHECK_FOR_INTERRUPTS();
        const capture::CommitRow commit = commits.row();
        if (is_mapped(commit) && (commit.time() > instant || !subscribed.contains(commit.instance()))) {
            return commit.lsn();
        }
    }
    return std::nullopt;
}

} // namespace

Lsn min_lsn(ObjectId instance) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance, GetActiveSnapshot());
    return cursor ? cursor->min_lsn : catalog::get_instance(instance).start_lsn + 1;
}

Lsn max_lsn(ObjectId instance, Lsn horizon, Snapshot snapshot) {
    return catalog::instance_state(instance).capture == catalog::transform_capture
               ? derived_bound(instance, horizon, snapshot).value_or(no_lsn)
               : horizon;
}

void check_feed_range(ObjectId instance, Lsn from, Lsn to) {
    if (from > to && from - 1 == to) {
        return;
    }
    const auto refuse = [&](const String& reason, const String& hint) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("the range of {} {}", catalog::get_object(instance).display(), reason),
                 {.detail = text("The range is {} to {}.", from, to), .hint = hint});
    };
    if (const Lsn lowest = min_lsn(instance); from < lowest) {
        refuse("reaches below cdc_get_min_lsn", text("Changes are retained from LSN {}.", lowest));
    }
    const Lsn horizon = capture::read_horizon(GetActiveSnapshot());
    if (to > horizon) {
        refuse("reaches above cdc_get_max_lsn", text("The horizon is at LSN {}; cdc_scan() moves it.", horizon));
    }
    if (const Lsn highest = max_lsn(instance, horizon, GetActiveSnapshot()); to > highest) {
        refuse(
            "reaches beyond what it has applied",
            text("It is complete up to LSN {}. cdc_apply() moves it on, and cdc_next_range never passes it.", highest));
    }
    if (from > to) {
        refuse("ends before it starts", "An empty range has from_lsn = to_lsn + 1. cdc_scan() moves the horizon.");
    }
}

void check_row_filter(const String& option, const Strings& allowed) {
    const auto matches = [&](const String& known) { return pg_strcasecmp(known.c_str(), option.c_str()) == 0; };
    if (std::none_of(allowed.begin(), allowed.end(), matches)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not a row_filter_option of this function", option),
                 {.hint = text("Use '{}'.", join(allowed, "' or '"))});
    }
}

std::optional<TimestampTz> time_of(Lsn lsn) {
    std::optional<TimestampTz> of_transform;
    for (capture::CommitScan commits(std::nullopt, {std::max(lsn, no_lsn) - 1, lsn}, GetActiveSnapshot());
         commits.next();) {
        if (commits.row().tables() > 0) {
            return commits.row().time();
        }
        of_transform = commits.row().time();
    }
    if (of_transform) {
        return of_transform;
    }
    return catalog::query("SELECT FROM cdc.instances WHERE start_lsn = $1", {lsn}).empty() ? std::nullopt
                                                                                           : std::optional(lsn);
}

// An LSN is the local commit time, which also stands for a pulled commit. A subscription's commit goes by its own time.
std::optional<Lsn> lsn_near(const String& relation, TimestampTz time) {
    const Lsn horizon = capture::read_horizon(GetActiveSnapshot());
    const Lsn instant = std::max(time, no_lsn);
    const std::array<std::pair<const char*, capture::Range>, 4> ranges{
        {{"largest less than", {no_lsn, instant - 1}},
         {"largest less than or equal", {no_lsn, instant}},
         {"smallest greater than", {instant, last_lsn}},
         {"smallest greater than or equal", {instant - 1, last_lsn}}}};
    for (const auto& [name, range] : ranges) {
        if (pg_strcasecmp(name, relation.c_str()) != 0) {
            continue;
        }
        return StringView(name).starts_with("largest") ? last_lsn_through(range.through, horizon)
                                                       : first_lsn_after(range.after, horizon);
    }
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not a relational_operator", relation),
             {.hint = "Use 'largest less than' or 'smallest greater than', with or without ' or equal'."});
}

} // namespace cdc::store
