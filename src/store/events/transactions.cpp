#include "store/events/transactions.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::store::events {
namespace {

void hold_changes(ObjectId source) {
    if (const Oid changes = catalog::find_relation(source, catalog::role::changes); changes != InvalidOid) {
        LockRelationOid(changes, AccessShareLock);
    }
}

} // namespace

int64 Transaction::rows() const {
    return std::accumulate(parts.begin(), parts.end(), int64{0},
                           [](int64 sum, const Part& part) { return sum + part.rows; });
}

Transactions::Transactions(ObjectId consumer, const Vector<ObjectId>& sources, Lsn cursor, const EventPlace& after,
                           Lsn through)
    : cursor_(cursor) {
    for (const catalog::TableSnapshot& each : catalog::snapshots_of(consumer, GetActiveSnapshot())) {
        if (after < EventPlace::end_of(cursor, each.round)) {
            snapshots_.push_back(each);
        }
    }
    const Lsn passed = after < EventPlace::end_of(after.lsn) ? after.lsn - 1 : after.lsn;
    for (const ObjectId source : sources) {
        // What the enabling transaction changed is part of the first load.
        const capture::Range range{std::max(passed, catalog::instance_state(source).start_lsn), through};
        if (range.after < range.through) {
            advance(source, pg::make<capture::CommitScan>(source, range, GetActiveSnapshot()));
        }
    }
    pop();
}

Transactions::~Transactions() {
    for (const Head& head : heads_) {
        std::destroy_at(head.commits);
    }
}

void Transactions::advance(ObjectId source, capture::CommitScan* commits) {
    while (commits->next()) {
        CHECK_FOR_INTERRUPTS();
        if (const capture::CommitRow row = commits->row(); row.changes() > 0) {
            heads_.push_back({{source, row.lsn(), row.changes()}, commits});
            std::push_heap(heads_.begin(), heads_.end(), is_later);
            return;
        }
    }
    std::destroy_at(commits);
}

void Transactions::take_snapshot() {
    front_.lsn = cursor_;
    front_.round = snapshots_.front().round;
    auto each = snapshots_.begin();
    for (; each != snapshots_.end() && each->round == front_.round; ++each) {
        Part part{each->source, each->commit_key, 0};
        capture::CommitScan commit(part.source, part.range(), GetActiveSnapshot());
        if (!commit.next()) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("the snapshot of {} has been lost", catalog::get_object(part.source).display()),
                     {.hint = "Remove the consumer with cdc_drop, and create it again."});
        }
        if (part.rows = commit.row().changes(); part.rows > 0) {
            front_.parts.push_back(part);
        }
    }
    snapshots_.erase(snapshots_.begin(), each);
}

void Transactions::pop() {
    const pg::InContext scope(memory_);
    front_.parts.clear();
    while (!snapshots_.empty() && front_.parts.empty()) {
        take_snapshot();
    }
    if (!front_.parts.empty() || heads_.empty()) {
        return;
    }
    front_.lsn = heads_.front().part.commit_key;
    front_.round = 0;
    while (!heads_.empty() && heads_.front().part.commit_key == front_.lsn) {
        std::pop_heap(heads_.begin(), heads_.end(), is_later);
        const Head head = heads_.back();
        heads_.pop_back();
        front_.parts.push_back(head.part);
        advance(head.part.source, head.commits);
    }
}

const catalog::Instance& Instances::of(ObjectId source) {
    if (const auto known = known_.find(source); known != known_.end()) {
        return *known->second;
    }
    const pg::InContext scope(memory_);
    hold_changes(source);
    return *known_.emplace(source, pg::make<catalog::Instance>(catalog::get_instance(source))).first->second;
}

void hold_unread_tables(const catalog::Object& consumer) {
    const pg::LatestSnapshot snapshot;
    const Lsn cursor = read_position(consumer, snapshot).cursor;
    for (const catalog::TableSnapshot& each : catalog::snapshots_of(consumer.id, snapshot)) {
        hold_changes(each.source);
    }
    for (const catalog::Dependency& edge : catalog::edges_from(consumer.id)) {
        if (capture::first_commit(edge.input, {.after = cursor}, snapshot)) {
            hold_changes(edge.input);
        }
    }
}

void check_missing_rows(const catalog::Instance& instance, int64 missing) {
    if (missing > 0 && pg::is_rewritten_since(instance.change_table, GetActiveSnapshot())) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 text("the changes of {} have been rewritten since the snapshot of this transaction was taken",
                      catalog::get_object(instance.id).display()),
                 {.hint = "Try again in a new transaction."});
    }
}

} // namespace cdc::store::events
