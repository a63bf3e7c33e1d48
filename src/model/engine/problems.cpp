#include "model/engine/problems.hpp"

#include "pg/instants.hpp"

namespace cdc::model {

Problems::Problems(const catalog::Object& model, const TimelineSource& timelines, Snapshot snapshot)
    : model_(model), timelines_(timelines), key_(timelines.stored_key()) {
    if (!timelines.can_have_problems()) {
        return;
    }
    pg::IndexScan rows(catalog::relation("problems"), catalog::relation("problems_object_idx"), snapshot);
    rows.seek({{0, BTEqualStrategyNumber, Int32GetDatum(model.id)}});
    while (rows.next()) {
        known_.push_back({key_.from_text(rows.row().get<Strings>(1)), rows.slot()->tts_tid});
    }
    std::sort(known_.begin(), known_.end(), [&](const Known& a, const Known& b) { return key_.less(a.key, b.key); });
}

const Problems::Known* Problems::find(Cells key) const {
    const auto found = std::partition_point(known_.begin(), known_.end(),
                                            [&](const Known& known) { return key_.less(known.key, key); });
    return found != known_.end() && !key_.less(key, found->key) ? &*found : nullptr;
}

void Problems::record(const Timeline& timeline, const Vector<Skip>& skips) {
    for (const Known* known = find(timeline.key);
         known != nullptr && known != known_.data() + known_.size() && !key_.less(timeline.key, known->key); ++known) {
        catalog::Writer("problems").remove(known->row);
    }
    bool is_noted = false;
    for (const Skip& skip : skips) {
        if (skip.sqlstate == unknown_value_sqlstate) {
            continue;
        }
        const String shown = timelines_.display_key(timeline);
        const String message = text("key {}: {}", shown, skip.reason);
        if (skip.from >= timeline.news_from || skip.is_current) {
            catalog::log_error(model_, skip.sqlstate, message, text("{} at {}", shown, pg::instant_text(skip.from)));
        }
        if (skip.is_current && !std::exchange(is_noted, true)) {
            catalog::insert("problems", {model_.id, key_.to_text(timeline.key), message});
        }
    }
}

void Problems::clear(ObjectId model) {
    catalog::execute("DELETE FROM cdc.problems WHERE object_id = $1", {model});
}

void Problems::erase_log(ObjectId model, const std::optional<String>& sole_key) {
    catalog::execute(R"(
        DELETE FROM cdc.errors e
        WHERE object_id = $1 AND NOT coalesce(message ^@ 'key (' AND NOT message ^@ ('key ' || $2 || ':'), false)
          AND NOT EXISTS (SELECT FROM cdc.problems p WHERE p.object_id = $1 AND e.message COLLATE "C" ^@ p.message))",
                     {model, sole_key});
}

String Problems::summary(ObjectId model) {
    const pg::Row found =
        catalog::query("SELECT min(message), count(*) FROM cdc.problems WHERE object_id = $1", {model}).front();
    const int64 others = found.get<int64>(1) - 1;
    return others > 0 ? text("{} (and {} more, see cdc.error_log)", found.get<String>(0), others)
                      : found.get<String>(0);
}

} // namespace cdc::model
