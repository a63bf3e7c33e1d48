#include "control/schedule/copy_progress.hpp"

#include "catalog/relations.hpp"
#include "catalog/sink_marks.hpp"
#include "control/schedule/timetable.hpp"

namespace cdc::control {

Vector<sink::SourceEntry> awaited_copies(const catalog::Object& sink, Snapshot snapshot) {
    Vector<sink::SourceEntry> awaited;
    for (sink::SourceEntry& source : sink::Definition::of(sink).sources) {
        if (catalog::awaits_copy(sink.id, source.id, snapshot)) {
            awaited.push_back(std::move(source));
        }
    }
    return awaited;
}

void count_piece(ObjectId sink, const Vector<sink::SourceEntry>& awaited, int64 keys, bool has_more) {
    const Chore chore{Chore::Kind::copy, sink};
    Timetable timetable;
    Turn count = has_more ? timetable.turn_of(chore) : Turn{};
    if (has_more && count.keys_to_copy == 0) {
        for (const sink::SourceEntry& source : awaited) {
            const Oid table = catalog::find_relation(source.id, catalog::role::table);
            count.keys_to_copy += static_cast<int64>(pg::estimated_rows(table));
        }
    }
    count.keys_copied += count.keys_to_copy > 0 ? keys : 0;
    if (keys > 0 || !awaited.empty()) {
        timetable.update(chore, [&](Turn& turn) { turn = count; });
    }
}

std::optional<double> copy_progress(ObjectId sink) {
    const Turn count = Timetable().turn_of({Chore::Kind::copy, sink});
    return count.keys_to_copy == 0 ? std::nullopt
                                   : std::optional(std::min(1.0, static_cast<double>(count.keys_copied) /
                                                                     static_cast<double>(count.keys_to_copy)));
}

} // namespace cdc::control
