#include "store/read/page_hints.hpp"

#include "capture/commit_log.hpp"
#include "catalog/snapshots.hpp"
#include "pg/role.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace cdc::store {

int64 file_stamp(Oid table) {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
    if (tuple == nullptr) {
        return 0;
    }
    const Oid file = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relfilenode;
    ReleaseSysCache(tuple);
    return static_cast<int64>(hash_combine64(GetSystemIdentifier(), (uint64{MyDatabaseId} << 32U) | file));
}

// The change table is read as its owner, and the commit log as the extension's.
void renew_page_hints(const catalog::Instance& instance, Lsn horizon) {
    const Sql runs = sql(R"(
        SELECT tx, array_agg(number ORDER BY first, place) FROM (
            SELECT tx, min(page) AS first, count(*) AS pages FROM (
                SELECT tx, page, page - row_number() OVER (PARTITION BY tx ORDER BY page) AS run
                FROM (SELECT DISTINCT hdr__tx AS tx, (ctid::text::point)[0]::bigint AS page FROM ONLY {changes}) pages) runs
            GROUP BY tx, run) runs, unnest(ARRAY[first, pages]::int[]) WITH ORDINALITY numbers (number, place)
        GROUP BY tx)",
                         {{"changes", pg::name_of(instance.change_table)}});
    const pg::LatestSnapshot snapshot;
    Vector<std::pair<int64, Lsn>> lsns;
    for (capture::CommitScan commits(instance.id, {catalog::before_snapshots, horizon}, snapshot); commits.next();) {
        lsns.emplace_back(commits.row().tx(), commits.row().lsn());
    }
    std::sort(lsns.begin(), lsns.end());
    const pg::RunAs owner(instance.owner());
    pg::for_each_row(runs, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        const auto found =
            std::lower_bound(lsns.begin(), lsns.end(), std::pair{row.get<int64>(0), catalog::before_snapshots});
        if (found != lsns.end() && found->first == row.get<int64>(0)) {
            catalog::execute("UPDATE cdc.commits SET pages = $3 WHERE object_id = $1 AND lsn = $2 AND pages <> $3",
                             {instance.id, found->second, pg::Value(INT4ARRAYOID, row.datum(1))});
        }
    });
}

} // namespace cdc::store
