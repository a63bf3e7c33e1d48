// Tracing each row from the key that it had to the key that it has now.
#include "store/undo/revert_keys.hpp"

namespace cdc::store::revert {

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

} // namespace cdc::store::revert
