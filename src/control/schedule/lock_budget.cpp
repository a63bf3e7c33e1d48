#include "control/schedule/lock_budget.hpp"

#include <bit>

#include "catalog/object.hpp"
#include "pg/compat.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "access/twophase.h"
#include "storage/lock.h"
}

namespace cdc::control {
namespace {

// On the tables and indexes of the catalog.
constexpr int64 catalog_locks = 64;

// What a captured table takes without values that are stored out of line.
constexpr int64 usual_need = 7;

// The most that the object `o` can need. Reading takes a lock on each table and index. Applying adds the object's own
// lock, a second one on each table, and one on each TOAST table and its index.
constexpr const char* needs_of_object = R"(
    LATERAL (SELECT coalesce(sum(to_read), 0)::bigint, 1 + coalesce(sum(to_read + to_write), 0)::bigint
             FROM cdc.relations r,
                  LATERAL (SELECT 1 + (SELECT count(*) FROM pg_index i WHERE i.indrelid = c.oid),
                                  1 + 2 * (c.reltoastrelid <> 0)::int
                           FROM pg_class c WHERE c.oid = r.relation AND c.relkind = 'r' OFFSET 0) t (to_read, to_write)
             WHERE r.object_id = o.object_id AND r.role NOT IN ('source', 'partition')) needs (to_read, to_apply))";

LockBudget* present_budget = nullptr;
int64 present_claim = 0;

int64 quarter_of_lock_table() {
    return static_cast<int64>(max_locks_per_xact) * (MaxBackends + max_prepared_xacts) / 4;
}

// The sum of all transactions' claims.
std::atomic<int64>& claimed_locks() {
    static std::atomic<int64>* shared = nullptr;
    if (shared == nullptr) {
        shared = static_cast<std::atomic<int64>*>(pg::shared_memory("pg_cdc lock budget", sizeof(*shared)));
    }
    return *shared;
}

void give_back_claim(XactEvent event, void* /*argument*/) noexcept {
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
        present_budget = nullptr;
        if (present_claim != 0) {
            claimed_locks() -= std::exchange(present_claim, 0);
        }
    }
}

// This stops all locking in the server for a moment, so only a transaction that nears its limit counts.
int64 count_own_locks() {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const LockData* table = GetLockStatusData();
    int64 count = 0;
    for (const LockInstanceData& lock : std::span(table->locks, table->nelements)) {
        count += lock.pid == MyProcPid ? std::popcount(static_cast<unsigned>(lock.holdMask)) : 0;
    }
    return count;
}

} // namespace

int64 locks_for_one_apply() {
    return quarter_of_lock_table() * 7 / 8;
}

Set<ObjectId> tasks_too_large() {
    Set<ObjectId> tasks;
    for (const pg::Row& row : catalog::query(
             sql("SELECT task_id FROM cdc.objects o, {needs} WHERE kind = 'table' GROUP BY 1 HAVING sum(to_apply) > $1",
                 {{"needs", Sql::trusted(needs_of_object)}}),
             {locks_for_one_apply() - catalog_locks})) {
        tasks.insert(row.get<int32>(0));
    }
    return tasks;
}

LockBudget& LockBudget::of_transaction() {
    static bool registered = false;
    if (!std::exchange(registered, true)) {
        RegisterXactCallback(give_back_claim, nullptr);
    }
    if (present_budget == nullptr) {
        const pg::InContext lasting(TopTransactionContext);
        present_budget = pg::make<LockBudget>();
        present_budget->used_ = catalog_locks;
    }
    return *present_budget;
}

// A hub may have hundreds of inputs, so the estimates last from one transaction to the next, until a relation changes.
Map<ObjectId, LockBudget::Need>& LockBudget::needs_known_to_session() {
    static Map<ObjectId, Need>* needs = nullptr;
    static bool are_outdated = false;
    if (needs == nullptr) {
        const pg::InContext session(CacheMemoryContext);
        needs = pg::make<Map<ObjectId, Need>>();
        CacheRegisterRelcacheCallback([](Datum, Oid) { are_outdated = true; }, 0);
    }
    if (std::exchange(are_outdated, false)) {
        needs->clear();
    }
    return *needs;
}

int64 LockBudget::need_of(const Set<ObjectId>& objects, int64 Need::*use) {
    Vector<ObjectId> unknown;
    std::copy_if(objects.begin(), objects.end(), std::back_inserter(unknown),
                 [&](ObjectId id) { return !needs_.contains(id); });
    if (!unknown.empty()) {
        const Sql statement = sql("SELECT object_id, to_read, to_apply FROM unnest($1) o (object_id), {needs}",
                                  {{"needs", Sql::trusted(needs_of_object)}});
        for (const pg::Row& row : catalog::query(statement, {unknown})) {
            needs_.emplace(row.get<int32>(0), Need{row.get<int64>(1), row.get<int64>(2)});
        }
    }
    int64 need = 0;
    for (const ObjectId id : objects) {
        need += admitted_.contains(id) || (use == &Need::to_read && read_.contains(id)) ? 0 : needs_.at(id).*use;
    }
    return need;
}

// Raises this transaction's claim to `total`, or not at all.
bool LockBudget::claim(int64 total) {
    const int64 more = total - present_claim;
    for (int64 all = claimed_locks(); more > 0;) {
        if (all + more > quarter_of_lock_table()) {
            return false;
        }
        if (claimed_locks().compare_exchange_weak(all, all + more)) {
            present_claim = total;
            break;
        }
    }
    return true;
}

// Most objects take far fewer locks than they can need, so what is left over goes back.
void LockBudget::recount() {
    const int64 held = count_own_locks();
    baseline_ = baseline_.value_or(std::max<int64>(held - used_, 0));
    used_ = counted_ = std::max(held - *baseline_, int64{0}) + catalog_locks;
}

void LockBudget::release_unused() {
    if (present_claim > quarter_of_lock_table() / 4) {
        recount();
        claimed_locks() -= present_claim - std::min(present_claim, used_);
        present_claim = std::min(present_claim, used_);
    }
}

Set<ObjectId> LockBudget::worth_locking(const Vector<ObjectId>& objects) {
    if (used_ + need_of({objects.begin(), objects.end()}, &Need::to_apply) > locks_for_one_apply() / 4) {
        recount();
    }
    is_spent_ = false;
    int64 room = std::max<int64>((locks_for_one_apply() - used_) / (usual_need - 1), admitted_.empty() ? 1 : 0);
    Set<ObjectId> chosen;
    for (const ObjectId id : objects) {
        if (chosen.contains(id) || pg::compat::holds_lock(catalog::lock_tag(id), ExclusiveLock) || room-- > 0) {
            chosen.insert(id);
        }
    }
    return chosen;
}

bool LockBudget::reserve(const Set<ObjectId>& objects) {
    const auto count =
        std::count_if(objects.begin(), objects.end(), [&](ObjectId id) { return !admitted_.contains(id); });
    return count == 0 || claim(std::min(used_ + count * usual_need, locks_for_one_apply()));
}

bool LockBudget::spend(int64 need) {
    const auto fits = [&] { return used_ + need <= locks_for_one_apply() && claim(used_ + need); };
    // A fill takes more than its estimate, since it makes indexes, so each half of the room that is left is counted.
    if (!is_spent_ && (used_ + need > (counted_ + locks_for_one_apply()) / 2 || !fits())) {
        recount();
        is_spent_ = !fits();
    }
    used_ += is_spent_ ? 0 : need;
    return !is_spent_;
}

bool LockBudget::admit(ObjectId object, const Vector<ObjectId>& inputs, bool reads_all, ObjectId own_store) {
    const Set<ObjectId> written{object, own_store != 0 ? own_store : object};
    const int64 need = need_of(written, &Need::to_apply) +
                       need_of({inputs.begin(), inputs.end()}, reads_all ? &Need::to_apply : &Need::to_read);
    if (need > 0 && !spend(need)) {
        if (!admitted_.empty()) {
            return false;
        }
        used_ += need;
    }
    admitted_.insert(written.begin(), written.end());
    read_.insert(inputs.begin(), inputs.end());
    return true;
}

bool LockBudget::admit_lock() {
    return spend(1);
}

} // namespace cdc::control
