#include "catalog/sink_marks.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/writer.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "utils/array.h"
}

namespace cdc::catalog {
namespace {

using Action = SinkMark::Action;

enum Column { sink_id, source_id, action_code, key, key_ordinals, ordinals, until };

constexpr std::array all_actions{Action::changed, Action::copy,    Action::copying, Action::replace, Action::forget,
                                 Action::blank,   Action::convert, Action::relabel, Action::departed};

pg::Value key_value(const Vector<std::optional<String>>& parts) {
    if (parts.empty()) {
        return {TEXTARRAYOID, 0, true};
    }
    auto* values = static_cast<Datum*>(palloc(parts.size() * sizeof(Datum)));
    auto* nulls = static_cast<bool*>(palloc(parts.size() * sizeof(bool)));
    for (std::size_t i = 0; i < parts.size(); ++i) {
        nulls[i] = !parts[i];
        values[i] = pg::Value(parts[i]).datum;
    }
    int size = static_cast<int>(parts.size());
    int first = 1;
    return {TEXTARRAYOID,
            PointerGetDatum(construct_md_array(values, nulls, 1, &size, &first, TEXTOID, -1, false, TYPALIGN_INT))};
}

Vector<std::optional<String>> key_in(const pg::Row& row) {
    Vector<std::optional<String>> parts;
    if (!row.is_null(key)) {
        ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(row.datum(key)), 0, nullptr);
        Datum part = 0;
        bool is_null = false;
        while (array_iterate(iterator, &part, &is_null)) {
            parts.push_back(is_null ? std::nullopt : std::optional(pg::from_datum<String>(part)));
        }
    }
    return parts;
}

pg::Value list_value(const Vector<int32>& list) {
    return list.empty() ? pg::Value(INT4ARRAYOID, 0, true) : pg::Value(list);
}

class Marks {
public:
    Marks(ObjectId sink, ObjectId source, Snapshot snapshot)
        : sink_(sink), source_(source), rows_(relation("sink_marks"), relation("sink_marks_idx"), snapshot) {}

    void seek(Action action) {
        rows_.seek({{0, BTEqualStrategyNumber, Int32GetDatum(source_)},
                    {1, BTEqualStrategyNumber, Int32GetDatum(sink_)},
                    {2, BTEqualStrategyNumber, CharGetDatum(static_cast<char>(action))}});
    }

    bool have(Action action) {
        seek(action);
        return rows_.next();
    }

    bool have_own(Action action) {
        for (seek(action); rows_.next();) {
            bool is_null = false;
            const Datum writer = slot_getsysattr(rows_.slot(), MinTransactionIdAttributeNumber, &is_null);
            if (TransactionIdIsCurrentTransactionId(DatumGetTransactionId(writer))) {
                return true;
            }
        }
        return false;
    }

    void each(Action action, FunctionRef<void(const SinkMark&, ItemPointerData)> visit) {
        const pg::Scratch per_mark;
        for (seek(action); rows_.next(); per_mark.reset()) {
            CHECK_FOR_INTERRUPTS();
            const pg::InContext scope(per_mark);
            const pg::Row row = rows_.row();
            visit({.action = action,
                   .key = key_in(row),
                   .key_ordinals = row.get<Vector<int32>>(key_ordinals),
                   .ordinals = row.get<Vector<int32>>(ordinals),
                   .until = row.optional<int64>(until).value_or(DT_NOEND)},
                  rows_.slot()->tts_tid);
        }
    }

private:
    ObjectId sink_;
    ObjectId source_;
    pg::IndexScan rows_;
};

} // namespace

Vector<ObjectId> sinks_of(ObjectId source) {
    Vector<ObjectId> sinks;
    for (const Dependency& edge : edges_to(source)) {
        if (const std::optional<Object> reader = find_object(edge.reader); reader && reader->kind == kind::sink) {
            sinks.push_back(reader->id);
        }
    }
    return sinks;
}

Vector<ObjectId> dependents_besides_sinks(ObjectId source) {
    Vector<ObjectId> others;
    std::ranges::set_difference(dependents_of(source), sinks_of(source), std::back_inserter(others));
    return others;
}

void ship_again(ObjectId source, Action action) {
    for (const ObjectId sink : sinks_of(source)) {
        if (!has_marked(sink, source, action)) {
            mark_for_sink(sink, source, {.action = action});
        }
    }
}

void mark_for_sinks(ObjectId source, const SinkMark& mark) {
    for (const ObjectId sink : sinks_of(source)) {
        mark_for_sink(sink, source, mark);
    }
}

void mark_for_sink(ObjectId sink, ObjectId source, const SinkMark& mark) {
    insert("sink_marks", {sink,
                          source,
                          {CHAROID, CharGetDatum(static_cast<char>(mark.action))},
                          key_value(mark.key),
                          list_value(mark.key_ordinals),
                          list_value(mark.ordinals),
                          {TIMESTAMPTZOID, TimestampTzGetDatum(mark.until), mark.until == DT_NOEND}});
}

bool has_marked(ObjectId sink, ObjectId source, Action action) {
    const pg::OpenRelation table(relation("sink_marks"), AccessShareLock); // before the snapshot: see hold_positions
    const pg::LatestSnapshot snapshot;
    return Marks(sink, source, snapshot).have_own(action);
}

bool has_mark(ObjectId sink, ObjectId source, Action action, Snapshot snapshot) {
    return Marks(sink, source, snapshot).have(action);
}

bool awaits_copy(ObjectId sink, ObjectId source, Snapshot snapshot) {
    Marks marks(sink, source, snapshot);
    return marks.have(Action::copy) || marks.have(Action::copying) || marks.have(Action::replace);
}

Set<Action> marked_actions(ObjectId sink, ObjectId source, Snapshot snapshot) {
    Marks marks(sink, source, snapshot);
    Set<Action> actions;
    for (const Action action : all_actions) {
        if (marks.have(action)) {
            actions.insert(action);
        }
    }
    return actions;
}

void take_sink_marks(ObjectId sink, ObjectId source, Action action, Snapshot snapshot,
                     FunctionRef<void(const SinkMark&)> visit) {
    const Writer writer("sink_marks");
    Marks(sink, source, snapshot).each(action, [&](const SinkMark& mark, ItemPointerData row) {
        visit(mark);
        writer.remove(row);
    });
}

void read_sink_marks(ObjectId sink, ObjectId source, Action action, Snapshot snapshot,
                     FunctionRef<void(const SinkMark&)> visit) {
    Marks(sink, source, snapshot).each(action, [&](const SinkMark& mark, ItemPointerData) { visit(mark); });
}

} // namespace cdc::catalog
