#include "store/undo/revert_keys.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/key.hpp"
#include "store/schema/stored_versions.hpp"
#include "store/schema/method.hpp"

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

} // namespace

bool has_fixed_key(const Instance& instance) {
    const Strings updated = writable_columns(instance, true);
    const Strings inserted = writable_columns(instance, false);
    const Strings key = instance.key_names();
    return std::any_of(key.begin(), key.end(),
                       [&](const String& name) { return contains(inserted, name) && !contains(updated, name); });
}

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

} // namespace cdc::store::revert
