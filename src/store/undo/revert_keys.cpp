#include "store/undo/revert_keys.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "store/read/change_scan.hpp"
#include "store/read/preceding_row.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/key.hpp"
#include "store/schema/stored_versions.hpp"
#include "store/schema/method.hpp"
#include "store/undo/revert.hpp"

namespace cdc::store::revert {
namespace {

using catalog::Instance;

Vector<pg::Column> event_columns(const Instance& instance) {
    Vector<pg::Column> columns{{"hdr__event", {INT4OID}},
                               {"hdr__lsn", {INT8OID}},
                               {"hdr__sequence", {INT4OID}},
                               {"hdr__is_insert", {BOOLOID}}};
    const Vector<pg::Column> key = stored_columns(instance, instance.key_names());
    columns.insert(columns.end(), key.begin(), key.end());
    return columns;
}

HeapTupleHeader header_of(TupleTableSlot* row) {
    return ExecFetchSlotHeapTuple(row, false, nullptr)->t_data;
}

// A transaction writes its commit row last, but a restore loads the commit rows first, each table by one command.
bool keeps_commands(Lsn lsn, TransactionId writer, CommandId command) {
    pg::IndexScan commits(catalog::relation("commits"), catalog::relation("commits_lsn_idx"), GetActiveSnapshot());
    commits.seek({{0, BTEqualStrategyNumber, Int64GetDatum(lsn)}});
    if (!commits.next()) {
        return false;
    }
    HeapTupleHeader commit = header_of(commits.slot());
    return writer == HeapTupleHeaderGetRawXmin(commit) && command <= HeapTupleHeaderGetRawCommandId(commit);
}

bool has_fixed_key(const Instance& instance) {
    const Strings updated = writable_columns(instance, true);
    const Strings inserted = writable_columns(instance, false);
    const Strings key = instance.key_names();
    return std::any_of(key.begin(), key.end(),
                       [&](const String& name) { return contains(inserted, name) && !contains(updated, name); });
}

} // namespace

KeyEvents::KeyEvents(const Instance& instance, capture::Range range, TimestampTz since)
    : instance_(instance), key_(instance.key_indexes()), rows_(event_columns(instance)) {
    if (!method_of(instance).sees_writes()) {
        return;
    }
    const Lsn retained = catalog::read_cursor(instance.id, GetActiveSnapshot()).value_or(catalog::Cursor{}).min_lsn;
    const Lsn expired = std::max(instance.start_lsn, retained - 1);
    if (range.through == last_lsn && range.after < expired) {
        read_history(
            sql("hdr__lsn > {after} AND hdr__lsn <= {through} AND hdr__from_timestamp > cdc.lsn_time({since})",
                {{"after", std::max(range.after, no_lsn)}, {"since", std::max(since, no_lsn)}, {"through", expired}}));
        range.after = expired;
    }
    read_changes(range);
    pair_deletes_with_inserts();
}

KeyEvents::KeyEvents(const Instance& instance, const Set<Lsn>& expired)
    : instance_(instance), key_(instance.key_indexes()), rows_(event_columns(instance)) {
    read_history("hdr__lsn = ANY ('{" + join_each(expired, [](Lsn lsn) { return Sql(lsn); }) + "}'::bigint[])");
    pair_deletes_with_inserts();
}

void KeyEvents::read_changes(capture::Range range) {
    const Selection selection{
        .snapshot = GetActiveSnapshot(), .range = range, .with_own_changes = range.through == last_lsn};
    const capture::ChangeLayout layout(instance_, pg::OpenRelation(instance_.change_table, AccessShareLock));
    const auto fate_of = [&](const pg::Row& row) -> std::optional<Fate> {
        const char operation = row.get<char>(layout.operation);
        const int16 flags = DatumGetInt16(row.datum(layout.flags));
        if (!capture::operation::is_delete(operation)) {
            return capture::operation::fired(operation) == capture::operation::insert ? std::optional(Fate::inserted)
                                                                                      : std::nullopt;
        }
        if (operation != capture::operation::remove || (flags & capture::flag::ends_row) != 0) {
            return Fate::deleted;
        }
        return (flags & capture::flag::changes_key) != 0 ? Fate::moved : Fate::unknown;
    };
    const auto lacks_origin = [&](const pg::Row& row, std::optional<Fate> fate) {
        return fate == Fate::inserted && (DatumGetInt16(row.datum(layout.flags)) & capture::flag::changes_key) != 0;
    };
    bool may_guess = false;
    bool may_move = !events_.empty();
    scan_changes(instance_, layout, selection, [&](TupleTableSlot* slot, const Commit&) {
        const std::optional<Fate> fate = fate_of(pg::Row(slot));
        may_guess |= fate == Fate::unknown;
        may_move |= may_guess || fate == Fate::moved || lacks_origin(pg::Row(slot), fate);
    });
    if (!may_move) {
        return;
    }
    const capture::Image image = capture::Image::allocate(instance_.columns.size());
    const pg::Scratch per_row;
    scan_changes(instance_, layout, selection, [&](TupleTableSlot* slot, const Commit& commit) {
        const pg::Row row(slot);
        if (const std::optional<Fate> fate = fate_of(row)) {
            per_row.reset();
            const pg::InContext scope(per_row);
            for (std::size_t i = 0; i < instance_.columns.size(); ++i) {
                image.values[i] = row.datum(layout.values[i]);
                image.nulls[i] = row.is_null(layout.values[i]);
            }
            HeapTupleHeader header = header_of(slot);
            const bool is_rewritten = (header->t_infomask & HEAP_UPDATED) != 0;
            add({commit.lsn, 0, row.get<int32>(layout.sequence), nowhere, HeapTupleHeaderGetRawCommandId(header),
                 is_rewritten ? InvalidTransactionId : HeapTupleHeaderGetRawXmin(header), *fate,
                 lacks_origin(row, fate), DatumGetInt16(row.datum(layout.flags)), slot->tts_tid},
                image, may_guess);
        }
    });
}

// Imported versions have the LSN of the first load, and show no key changes.
// A value that is blanked under one key of a transaction is left out under all, so that a row's halves stay alike.
void KeyEvents::read_history(const Sql& is_wanted) {
    const Strings names = instance_.live_names();
    const auto versions_in = [&](Oid table, const Sql& end) {
        return sql(R"(
            SELECT {lsn} AS hdr__lsn, hdr__from_timestamp, hdr__operation, hdr__mask, {columns},
                   CASE WHEN hdr__operation IN ('D', 'd') THEN hdr__from_timestamp ELSE {end} END AS hdr__held_until
            FROM {table})",
                   {{"lsn", stored_header(instance_, table, Header::lsn)},
                    {"columns", column_list(names)},
                    {"end", end},
                    {"table", table == instance_.prior_table ? closed_versions(instance_) : Sql(pg::name_of(table))}});
    };
    const Vector<const catalog::StoredColumn*> erased = erased_columns(instance_);
    const auto value = [&](const String& name) {
        const catalog::StoredColumn* column = instance_.find_column(name);
        return !contains(erased, column)
                   ? column_of("v", name)
                   : sql("CASE WHEN NOT bool_or({is_erased}) OVER (PARTITION BY hdr__lsn) THEN {value} END",
                         {{"is_erased", is_erased(instance_, *column, "v", "v.hdr__held_until")},
                          {"value", column_of("v", name)}});
    };
    const Sql versions = sql(R"(
        SELECT hdr__lsn, hdr__operation::text, length(hdr__mask) > 0 IS TRUE, {values} FROM ({open} UNION ALL {closed}) v
        WHERE {is_wanted} AND hdr__lsn > {loaded} AND hdr__operation IN ('I', 'i', 'D', 'd'))",
                             {{"values", join_each(names, value)},
                              {"open", versions_in(instance_.current_table, "'infinity'")},
                              {"closed", versions_in(instance_.prior_table, "hdr__to_timestamp")},
                              {"is_wanted", is_wanted},
                              {"loaded", instance_.start_lsn}});
    Vector<int> indexes;
    for (const String& name : names) {
        indexes.push_back(instance_.find_column(name)->ordinal - 1);
    }
    const capture::Image image = capture::Image::allocate(instance_.columns.size());
    const pg::RunAs owner(instance_.owner());
    pg::for_each_row(versions, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        int column = 3;
        for (const int i : indexes) {
            image.values[i] = row.datum(column);
            image.nulls[i] = row.is_null(column++);
        }
        const auto operation = row.get<String>(1);
        const Fate fate = operation == "D" ? Fate::unknown : operation == "d" ? Fate::deleted : Fate::inserted;
        add({row.get<int64>(0), 0, 0, nowhere, InvalidCommandId, InvalidTransactionId, fate,
             fate == Fate::inserted && row.get<bool>(2)},
            image, true);
    });
}

// Clears the key in `image`.
void KeyEvents::add(Event event, const capture::Image& image, bool may_guess) {
    Vector<Datum> values{Int32GetDatum(static_cast<int32>(events_.size())), Int64GetDatum(event.lsn),
                         Int32GetDatum(event.sequence), BoolGetDatum(event.fate == Fate::inserted)};
    Vector<bool> nulls(values.size(), false);
    for (const int i : key_) {
        values.push_back(image.values[i]);
        nulls.push_back(std::exchange(image.nulls[i], true));
    }
    rows_.add(values.data(), nulls.data());
    event.values = may_guess ? image_hash(instance_, image) : 0;
    events_.push_back(event);
}

bool KeyEvents::is_one_row(const Event& removal, const Event& insertion) const {
    if (removal.sequence != 0 && insertion.sequence != removal.sequence + 1) {
        return false;
    }
    if (!TransactionIdIsValid(removal.writer) || !TransactionIdIsValid(insertion.writer)) {
        return removal.values == insertion.values;
    }
    return insertion.command == removal.command && insertion.writer == removal.writer &&
           (removal.values == insertion.values || keeps_commands(removal.lsn, removal.writer, removal.command));
}

// The history has no order within a transaction, so there the values must single a pair out.
void KeyEvents::pair_deletes_with_inserts() {
    Vector<int32> order(events_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto place = [&](int32 i) { return std::tuple(events_[i].lsn, events_[i].sequence, events_[i].values); };
    std::sort(order.begin(), order.end(), [&](int32 a, int32 b) {
        return std::pair(place(a), events_[b].fate) < std::pair(place(b), events_[a].fate);
    });
    const bool may_guess = !has_fixed_key(instance_);
    const auto has_twin = [&](std::size_t i, std::size_t other) {
        return other < order.size() && place(order[other]) == place(order[i]);
    };
    Vector<int32> leaving; // rows between two partitions
    for (std::size_t i = 0; i < order.size(); ++i) {
        CHECK_FOR_INTERRUPTS();
        Event& event = events_[order[i]];
        if (i > 0 && events_[order[i - 1]].lsn != event.lsn) {
            leaving.clear();
        }
        if (event.fate == Fate::unknown && may_guess && i + 1 < order.size()) {
            const Event& following = events_[order[i + 1]];
            if (following.fate == Fate::inserted && !following.lacks_origin && following.lsn == event.lsn &&
                !has_twin(i, i - 1) && !has_twin(i + 1, i + 2) && is_one_row(event, following)) {
                event.fate = Fate::moved;
            }
        }
        if (event.fate == Fate::moved) {
            leaving.push_back(order[i]);
        } else if (event.lacks_origin) {
            has_moves_ = true;
        } else if (event.fate == Fate::inserted && !leaving.empty()) {
            events_[leaving.back()].next = order[i];
            leaving.pop_back();
            has_moves_ = true;
        }
    }
}

int32 KeyEvents::last_event(int32 event) const {
    while (events_[event].next != nowhere) {
        event = events_[event].next;
    }
    return event;
}

// A key's deletes end its rows in the order in which they came, even if a deferrable key has let two share it.
void KeyEvents::find_moves(const pg::RowStore& states, pg::RowStore& moves) {
    if (!has_moves_) {
        return;
    }
    const Strings key = instance_.key_names();
    const Sql occupants = sql(R"(
        SELECT hdr__event, hdr__occupant = 0,
               lead(hdr__event) OVER (PARTITION BY {key}, hdr__occupant ORDER BY hdr__is_insert DESC)
        FROM (SELECT e.*, row_number() OVER (PARTITION BY {key}, e.hdr__is_insert ORDER BY e.hdr__lsn, e.hdr__sequence)
                          - (NOT e.hdr__is_insert AND s.hdr__is_wanted IS TRUE)::int AS hdr__occupant
              FROM events e LEFT JOIN states s ON {same_key}) e)",
                              {{"key", column_list(key, "e")}, {"same_key", pg::same_key(instance_.key(), "e", "s")}});
    Vector<int32> origins;
    pg::for_each_row(occupants, {}, reading({{"events", &rows_}, {"states", &states}}), [&](const pg::Row& row) {
        Event& event = events_[row.get<int32>(0)];
        if (event.fate == Fate::inserted) {
            event.next = row.optional<int32>(2).value_or(nowhere);
        } else if (row.get<bool>(1)) {
            origins.push_back(row.get<int32>(0));
        }
    });
    pg::RowStore paths({{"origin", {INT4OID}}, {"present", {INT4OID}}, {"via", {INT4OID}}});
    for (const int32 origin : origins) {
        const int32 last = last_event(origin);
        if (const int32 first = events_[origin].next; events_[last].fate == Fate::inserted) {
            paths.add({origin, last, first == last ? nowhere : first});
        }
    }
    fill(moves,
         sql(R"(
        SELECT {origin}, {present}, {via} FROM paths
        JOIN events o ON o.hdr__event = paths.origin JOIN events p ON p.hdr__event = paths.present
        LEFT JOIN events v ON v.hdr__event = paths.via)",
             {{"origin", column_list(key, "o")}, {"present", column_list(key, "p")}, {"via", column_list(key, "v")}}),
         reading({{"paths", &paths}, {"events", &rows_}}));
}

std::optional<String> KeyEvents::row_without_origin(const Plan& plan) const {
    pg::RowStore live({{"event", {INT4OID}}});
    for (int32 i = 0; i < std::ssize(events_); ++i) {
        if (events_[i].lacks_origin && events_[last_event(i)].fate == Fate::inserted) {
            live.add({last_event(i)});
        }
    }
    if (live.size() == 0) {
        return std::nullopt;
    }
    const Sql planned = sql(R"(
        SELECT ROW({key})::text FROM live JOIN events e ON e.hdr__event = live.event
        JOIN (SELECT p.* FROM planned w, {present} p WHERE w.hdr__is_there) p ON {same_key} ORDER BY {key} LIMIT 1)",
                            {{"key", column_list(instance_.key_names(), "e")},
                             {"present", as_key(instance_, "w", "key")},
                             {"same_key", pg::same_key(instance_.key(), "e", "p")}});
    for (const pg::Row& row :
         pg::query(planned, {}, reading({{"live", &live}, {"events", &rows_}, {"planned", &plan.rows}}))) {
        return row.get<String>(0);
    }
    return std::nullopt;
}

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
