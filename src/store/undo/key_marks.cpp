// Marking the half of a key change that is left when the other half is forgotten.
#include "store/undo/revert_keys.hpp"

#include "catalog/cursor.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "store/read/preceding_row.hpp"
#include "store/schema/method.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::store::revert {

void KeyEvents::mark_other_halves(const LeavingKeys& leaving) {
    if (!has_moves_) {
        return;
    }
    Set<int32> erased;
    const Sql successors = sql(R"(
        SELECT hdr__event, EXISTS (SELECT FROM ({keys}) k WHERE {same_key}),
               lead(hdr__event) OVER (PARTITION BY {key}, hdr__lsn ORDER BY hdr__sequence)
        FROM events e ORDER BY 1)",
                               {{"keys", leaving.query},
                                {"same_key", pg::same_key(instance_.key(), "k", "e")},
                                {"key", column_list(instance_.key_names())}});
    pg::QueryOptions options = rows_.as_table("events");
    options.as_table_owner = leaving.is_partition;
    pg::for_each_row(successors, {}, options, [&](const pg::Row& row) {
        if (row.get<bool>(1)) {
            erased.insert(row.get<int32>(0));
        }
        if (Event& event = events_[row.get<int32>(0)]; event.fate == Fate::inserted) {
            event.next = row.optional<int32>(2).value_or(nowhere);
        }
    });
    const pg::OpenRelation changes(instance_.change_table, RowExclusiveLock);
    const capture::ChangeLayout layout(instance_, changes);
    const auto never = [](const Omission&) { return false; };
    ChangeCompleter completer(instance_, never);
    const auto set_fate = [&](const Event& event, int16 fate) {
        if (ItemPointerIsValid(&event.change)) {
            const int others = event.flags & ~(capture::flag::changes_key | capture::flag::ends_row);
            completer.complete(event.lsn, event.change, {{layout.flags, {Int16GetDatum(others | fate), false}}});
        }
    };
    pg::RowStore inserts({{"event", {INT4OID}}});
    for (int32 i = 0; i < std::ssize(events_); ++i) {
        const Event& event = events_[i];
        if (event.fate != Fate::moved || event.next == nowhere || erased.contains(i) == erased.contains(event.next)) {
            continue;
        }
        if (!erased.contains(i) || leaving.is_partition) {
            set_fate(event, capture::flag::ends_row);
        }
        if (!erased.contains(i)) {
            continue;
        }
        set_fate(events_[event.next], capture::flag::changes_key);
        if (const int32 last = last_event(i); events_[last].fate == Fate::inserted) {
            inserts.add({last});
        }
    }
    completer.finish();
    if (inserts.size() > 0 && instance_.keeps_history()) {
        mark_versions(inserts);
    }
}

void KeyEvents::mark_versions(const pg::RowStore& inserts) const {
    const pg::RunAs owner(instance_.owner());
    for (const Oid table : {instance_.current_table, instance_.prior_table}) {
        pg::execute(sql(R"(
            UPDATE {table} v SET hdr__mask = decode('00', 'hex')
            FROM (SELECT {key}, e.hdr__lsn AS hdr__made_by FROM inserts JOIN events e ON e.hdr__event = inserts.event) e
            WHERE {same_key} AND hdr__operation IN ('I', 'i') AND {made_by} = e.hdr__made_by)",
                        {{"table", pg::name_of(table)},
                         {"key", column_list(instance_.key_names(), "e")},
                         {"same_key", pg::same_key(instance_.key(), "v", "e")},
                         {"made_by", stored_header(instance_, table, Header::lsn)}}),
                    {}, reading({{"inserts", &inserts}, {"events", &rows_}}));
    }
}

} // namespace cdc::store::revert

namespace cdc::store {

// A key that one row left and another took has an update for that transaction. Only retained changes tell of it.
void mark_key_changes(const catalog::Instance& instance, const LeavingKeys& leaving, Set<Lsn> transactions) {
    if (instance.source == InvalidOid || !method_of(instance).sees_writes()) {
        return;
    }
    const pg::LatestSnapshot snapshot;
    const Lsn retained = catalog::require_cursor(instance.id, snapshot).min_lsn;
    const bool may_guess = !revert::has_fixed_key(instance);
    const pg::RunAs owner(instance.owner());
    const auto versions_in = [&](Oid table) {
        return sql("SELECT {lsn} AS hdr__lsn, hdr__operation FROM {table} v WHERE {same_key}",
                   {{"lsn", stored_header(instance, table, Header::lsn)},
                    {"table", pg::name_of(table)},
                    {"same_key", pg::same_key(instance.key(), "v", "k")}});
    };
    Set<Lsn> expired;
    if (instance.keeps_history()) {
        const Sql departures = sql(R"(
            SELECT DISTINCT v.hdr__lsn FROM ({keys}) k, LATERAL ({open} UNION ALL {closed} OFFSET 0) v
            WHERE v.hdr__operation = 'D' OR (v.hdr__operation = 'U' AND v.hdr__lsn >= $1) ORDER BY 1)",
                                   {{"keys", leaving.query},
                                    {"open", versions_in(instance.current_table)},
                                    {"closed", versions_in(instance.prior_table)}});
        pg::for_each_row(departures, {leaving.is_partition ? retained : last_lsn},
                         {.as_table_owner = leaving.is_partition}, [&](const pg::Row& row) {
                             (row.get<int64>(0) < retained ? expired : transactions).insert(row.get<int64>(0));
                         });
    }
    for (const Lsn lsn : transactions) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        revert::KeyEvents(instance, capture::Range{lsn - 1, lsn}).mark_other_halves(leaving);
    }
    if (may_guess && !expired.empty()) {
        revert::KeyEvents(instance, expired).mark_other_halves(leaving);
    }
}

} // namespace cdc::store
