#include "store/past/past_checks.hpp"

#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "pg/instants.hpp"
#include "pg/rights.hpp"
#include "store/live/standing.hpp"
#include "store/schema/gaps.hpp"
#include "store/views/grants.hpp"
#include "store/views/row_security.hpp"

namespace cdc::store {

const RelationPast& require_history_right(Oid table, Oid role) {
    const RelationPast& past = past_of(table);
    if (!past.is_kept()) {
        refuse_uncaptured(table);
    }
    if (!pg::may_select(past.live_history_view, role) && !pg::may_select(past.history_view, role)) {
        const Oid view = past.history_view != InvalidOid ? past.history_view : past.live_history_view;
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("permission denied for the history of {}", describe_relation(table)),
                 {.hint = view == InvalidOid
                              ? String("Its history views have been dropped.")
                              : text("Role \"{}\" needs SELECT on {}.", pg::role_name(role), pg::display_name(view))});
    }
    return past;
}

void require_history(ObjectId instance, TimestampTz instant) {
    const std::optional<catalog::Cursor> cursor = seen_cursor(instance, GetActiveSnapshot());
    if (cursor && instant >= cursor->history_from) {
        return;
    }
    require_readable(instance);
    refuse_instant(instance, instant, catalog::require_cursor(instance, GetActiveSnapshot()).history_from);
}

void refuse_instant(ObjectId instance, TimestampTz instant, TimestampTz start) {
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
             text("{} has no history at {}", catalog::get_object(instance).display(), pg::instant_text(instant)),
             {.detail = text("Its history starts at {}.", pg::instant_text(start))});
}

void require_derived_history(ObjectId store, TimestampTz instant) {
    if (seen_cursor(store, GetActiveSnapshot())) {
        require_history(store, instant);
    }
}

void require_right_to_compute(const catalog::Instance& store) {
    const Oid role = GetUserId();
    if (!pg::may_select(store.current_table, role) || !pg::may_select(store.prior_table, role)) {
        require_history_right(store.source, role);
    }
    if (!sees_all_rows(store.id)) {
        refuse_unapplied(store.id,
                         "Row security hides some of its rows from this role, and applies only to stored rows.");
    }
}

void refuse_unapplied(ObjectId store, const String& detail) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("{} is not applied up to that instant", catalog::get_object(store).display()),
             {.detail = detail, .hint = "Call cdc_apply(), or wait for the worker."});
}

void require_enabled_at(ObjectId instance, TimestampTz instant, FunctionRef<String()> describe) {
    for (const Gap& gap : gaps_of(instance, GetActiveSnapshot())) {
        if (gap.ordinal == Gap::whole_table && gap.began < instant && (instant < gap.ended || gap.ended == last_lsn)) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} was not captured at that instant", describe()),
                     {.hint = gap.ended == last_lsn ? text("Choose an instant up to {}.", pg::instant_text(gap.began))
                                                    : text("Choose an instant up to {}, or from {} on.",
                                                           pg::instant_text(gap.began), pg::instant_text(gap.ended))});
        }
    }
}

void require_captured(Oid table, TimestampTz instant) {
    const RelationPast& past = past_of(table);
    past.instance->is_derived() ? require_derived_history(past.instance->id, instant)
                                : require_history(past.instance->id, instant);
    if (past.has_gaps) {
        require_enabled_at(past.instance->id, instant, [table] { return describe_relation(table); });
    }
}

TimestampTz column_known_from(Oid table, const String& column, Snapshot snapshot) {
    const RelationPast& past = past_of(table);
    const catalog::StoredColumn* stored = stored_column(table, column);
    if (stored == nullptr) {
        return DT_NOEND;
    }
    TimestampTz known_from = DT_NOBEGIN;
    for (const Gap& gap : past.has_gaps ? gaps_of(past.instance->id, snapshot) : Vector<Gap>()) {
        known_from = gap.ordinal == stored->ordinal ? std::max<TimestampTz>(known_from, gap.ended) : known_from;
    }
    return known_from;
}

void refuse_unknown_column(Oid table, const String& column, TimestampTz known_from) {
    const bool is_stored = stored_column(table, column) != nullptr;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("column \"{}\" of {} {}", column, describe_relation(table),
                  is_stored ? "is unknown at that instant" : "is not captured"),
             {.detail = known_from == DT_NOEND ? String()
                                               : text("Its values are known from {} on.", pg::instant_text(known_from)),
              .hint = "Leave it out of the query, or pass uncaptured => 'current' to read it as NULL."});
}

void require_uncaptured(Oid table, const char* action) {
    const Oid captured = past_of(table).is_captured()                          ? table
                         : get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? captured_descendant(table)
                                                                               : InvalidOid;
    if (captured != InvalidOid) {
        pg::fail(ERRCODE_READ_ONLY_SQL_TRANSACTION,
                 text("cannot {} {} while reading the past", action, describe_relation(captured)),
                 {.hint = "Call cdc_set_as_of(NULL) first."});
    }
}

void refuse_uncaptured(Oid table) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("cannot read the past of {}: {}", describe_relation(table),
                  past_of(table).is_captured() ? "it was enabled with history => false" : "it is not captured"),
             {.hint = "Pass uncaptured => 'current' to read its present rows."});
}

} // namespace cdc::store
