#include "control/schedule/model_graph.hpp"

#include "capture/commit_log.hpp"
#include "store/read/restated.hpp"

namespace cdc::control {

// The kinds are spelled as ranges so that the index skips the captured tables, of which there may be thousands.
ModelGraph::ModelGraph() {
    catalog::hold_positions();
    const TimestampTz now = GetCurrentTimestamp();
    Set<ObjectId> transforms;
    for (const pg::Row& row : catalog::query(R"(
            SELECT object_id, kind,
                   (SELECT lsn FROM cdc.cursors c WHERE c.object_id = o.object_id ORDER BY lsn DESC LIMIT 1),
                   due OR last_error IS NOT NULL, (options -> 'state' ->> 'next_run')::bigint
            FROM cdc.objects o WHERE kind < 'table' OR kind > 'table' ORDER BY object_id)")) {
        const catalog::Object object{.name = {}, .kind = row.get<String>(1), .options = {}, .last_error = {}};
        if (object.is_transform()) {
            transforms.insert(row.get<int32>(0));
        }
        if (object.is_model()) {
            const TimestampTz run = row.optional<int64>(4).value_or(DT_NOEND);
            models_.emplace(row.get<int32>(0), Model{row.optional<int64>(2), row.get<bool>(3) || run <= now});
            next_run_ = run > now ? std::min(next_run_, run) : next_run_;
        }
    }
    if (!models_.empty()) {
        edges_ = catalog::all_dependencies();
    }
    for (const catalog::Dependency& edge : edges_) {
        if (transforms.contains(edge.input) && !models_.contains(edge.reader) &&
            catalog::transform_of(edge.reader) != 0) {
            transforms_.emplace(edge.reader, edge.input);
        }
    }
    Set<ObjectId> seen;
    for (const auto& [id, model] : models_) {
        add_in_order(id, seen);
    }
}

std::span<const catalog::Dependency> ModelGraph::inputs_of(ObjectId model) const {
    const std::span all(edges_.data(), edges_.size());
    const auto first =
        std::partition_point(all.begin(), all.end(), [&](const auto& edge) { return edge.reader < model; });
    return {first, std::partition_point(first, all.end(), [&](const auto& edge) { return edge.reader == model; })};
}

ObjectId ModelGraph::maker_of(ObjectId input) const {
    const auto store = transforms_.find(input);
    return store == transforms_.end() ? input : store->second;
}

void ModelGraph::add_in_order(ObjectId model, Set<ObjectId>& seen) {
    check_stack_depth();
    if (models_.contains(model) && seen.insert(model).second) {
        for (const catalog::Dependency& edge : inputs_of(model)) {
            add_in_order(maker_of(edge.input), seen);
        }
        order_.push_back(model);
    }
}

// Of each table that a model reads; no_lsn if all those models have passed it. Restating counts as a commit.
Map<ObjectId, Lsn> ModelGraph::last_commits() const {
    Map<ObjectId, Lsn> tables;
    for (const catalog::Dependency& edge : edges_) {
        if (const auto reader = models_.find(edge.reader); reader != models_.end() && !models_.contains(edge.input)) {
            Lsn& slowest = tables.try_emplace(edge.input, last_lsn).first->second;
            slowest = std::min(slowest, reader->second.cursor.value_or(last_lsn));
        }
    }
    const pg::LatestSnapshot snapshot;
    for (auto& [table, lsn] : tables) {
        capture::CommitScan commits(table, {.after = lsn}, snapshot);
        lsn = commits.next(BackwardScanDirection) ? commits.row().lsn() : no_lsn;
        lsn = transforms_.contains(table) ? std::max(lsn, store::restated_through(table, snapshot)) : lsn;
    }
    return tables;
}

Vector<ObjectId> ModelGraph::with_work(ObjectId named) const {
    const Map<ObjectId, Lsn> commits = last_commits();
    Set<ObjectId> found;
    Vector<ObjectId> ordered;
    for (const ObjectId id : order_) {
        const Model& model = models_.at(id);
        const auto brings_work = [&](const catalog::Dependency& edge) {
            const auto input = models_.find(edge.input);
            if (input == models_.end()) {
                return commits.at(edge.input) > model.cursor || found.contains(maker_of(edge.input));
            }
            return edge.is_following &&
                   (edge.has_unread || found.contains(edge.input) || input->second.cursor > model.cursor);
        };
        const std::span<const catalog::Dependency> inputs = inputs_of(id);
        if (id == named || model.is_called_for || !model.cursor ||
            std::any_of(inputs.begin(), inputs.end(), brings_work)) {
            found.insert(id);
            ordered.push_back(id);
        }
    }
    return ordered;
}

Vector<ObjectId> ModelGraph::built_on(ObjectId object) const {
    Set<ObjectId> found{object};
    Vector<ObjectId> ordered;
    for (const ObjectId id : order_) {
        const std::span<const catalog::Dependency> inputs = inputs_of(id);
        if (std::any_of(inputs.begin(), inputs.end(), [&](const auto& edge) {
                return found.contains(edge.input) || found.contains(maker_of(edge.input));
            })) {
            found.insert(id);
            ordered.push_back(id);
        }
    }
    return ordered;
}

// The server counts each transaction that has written as it ends, in whatever way and in whichever database. Any
// snapshot with the same count sees the same rows, but for those that the present transaction has written.
const Vector<ObjectId>& ModelWatch::with_work() {
    const uint64 ended_writers = GetLatestSnapshot()->snapXactCompletionCount;
    if (ended_writers != ended_writers_ || GetCurrentTimestamp() >= valid_until_ ||
        TransactionIdIsValid(GetTopTransactionIdIfAny())) {
        const ModelGraph graph;
        const Vector<ObjectId> found = graph.with_work();
        with_work_.assign(found.begin(), found.end());
        ended_writers_ = ended_writers;
        valid_until_ = graph.next_run();
    }
    return with_work_;
}

} // namespace cdc::control
