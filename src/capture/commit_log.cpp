#include "capture/commit_log.hpp"

#include "capture/bell.hpp"
#include "catalog/settings.hpp"
#include "pg/role.hpp"

extern "C" {
#include "utils/array.h"
}

namespace cdc::capture {
namespace {

// Every captured commit asks for the session user's name, so it is kept until a role changes.
Oid named_user = InvalidOid;
NameData user_name;
bool are_roles_watched = false;

// Null if the role has been dropped.
const char* login_name() {
    if (named_user == GetSessionUserId()) {
        return NameStr(user_name);
    }
    if (!std::exchange(are_roles_watched, true)) {
        CacheRegisterSyscacheCallback(
            AUTHOID, [](Datum, int, uint32) { named_user = InvalidOid; }, 0);
    }
    const char* name = GetUserNameFromId(GetSessionUserId(), true);
    if (name != nullptr) {
        namestrcpy(&user_name, name);
        named_user = GetSessionUserId();
    }
    return name;
}

} // namespace

void PageRuns::add(BlockNumber page) {
    if (!runs_.empty()) {
        const auto offset = page - static_cast<BlockNumber>(runs_[runs_.size() - 2]);
        const auto count = static_cast<BlockNumber>(runs_.back());
        if (offset <= count) {
            runs_.back() += offset == count ? 1 : 0;
            return;
        }
    }
    runs_.insert(runs_.end(), {static_cast<int32>(page), 1});
}

void TransactionChanges::add_row(const ItemPointerData& row) {
    constexpr std::size_t most_new_rows = 100000;
    pages.add(ItemPointerGetBlockNumber(&row));
    ++changes;
    if (new_rows) {
        new_rows->size() < most_new_rows ? new_rows->push_back(row) : new_rows.reset();
    }
}

Author current_author() {
    Author author;
    if (const char* login = login_name(); login != nullptr) {
        author.login = login;
    }
    if (*settings::actor != '\0') {
        author.actor = settings::actor;
    }
    return author;
}

void CommitWriter::write(const TransactionChanges& batch, Lsn lsn, TimestampTz commit_time, const Author& author,
                         int32 tables) const {
    // store/read/orphans.cpp finds a commit row by this order. A snapshot has one negative number for both.
    Assert(lsn < 0 ? lsn == batch.tx : lsn > batch.tx);
    Assert(batch.changes == 0 || !batch.pages.runs().empty());
    bell::note(batch.instance);
    const pg::Value none(InvalidOid, 0, true);
    const bool has_one_actor = batch.actors.empty();
    log_.add({lsn, batch.instance, tables, batch.tx, batch.changes, pg::Timestamp{commit_time}, batch.pages.runs(),
              author.login, author.actor, has_one_actor ? none : pg::Value(batch.actors.starts()),
              has_one_actor ? none : pg::Value(batch.actors.actors())});
}

ActorRuns CommitRow::actors() const {
    if (slot_->tts_nvalid <= actors_column || row_.is_null(actors_column)) {
        return {};
    }
    return {row_.get<Vector<int32>>(actor_from_column), row_.get<Strings>(actors_column)};
}

std::span<const int32> CommitRow::page_runs() const {
    if (row_.is_null(pages_column)) {
        return {};
    }
    ArrayType* runs = DatumGetArrayTypeP(row_.datum(pages_column));
    if (ARR_NDIM(runs) != 1 || ARR_HASNULL(runs)) {
        return {};
    }
    return {reinterpret_cast<const int32*>(ARR_DATA_PTR(runs)), static_cast<std::size_t>(ARR_DIMS(runs)[0])};
}

CommitScan::CommitScan(std::optional<ObjectId> instance, Range range, Snapshot snapshot)
    : rows_(catalog::relation("commits"), catalog::relation(instance ? "commits_pkey" : "commits_lsn_idx"), snapshot) {
    if (instance) {
        rows_.seek({{0, BTEqualStrategyNumber, Int32GetDatum(*instance)},
                    {1, BTGreaterStrategyNumber, Int64GetDatum(range.after)},
                    {1, BTLessEqualStrategyNumber, Int64GetDatum(range.through)}});
    } else {
        rows_.seek({{0, BTGreaterStrategyNumber, Int64GetDatum(range.after)},
                    {0, BTLessEqualStrategyNumber, Int64GetDatum(range.through)}});
    }
}

std::optional<Lsn> first_commit(std::optional<ObjectId> instance, Range range, Snapshot snapshot) {
    CommitScan commits(instance, range, snapshot);
    return commits.next() ? std::optional(commits.row().lsn()) : std::nullopt;
}

} // namespace cdc::capture
