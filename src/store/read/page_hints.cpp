#include "store/read/page_hints.hpp"

#include "catalog/access.hpp"
#include "pg/role.hpp"
#include "pg/row_store.hpp"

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
    pg::RowStore found({{"tx", {INT8OID}}, {"pages", {INT4ARRAYOID}}});
    {
        const pg::RunAs owner(instance.owner());
        found.add_all(runs, {.see = pg::See::latest});
    }
    const pg::RunAs extension(catalog::owner());
    // After a restore the commit log has no statistics, and a nested loop would scan `found` for each commit.
    extension.settings().set("enable_nestloop", "off");
    pg::QueryOptions options = found.as_table("found");
    options.see = pg::See::latest;
    pg::execute(R"(
        UPDATE cdc.commits c SET pages = f.pages FROM found f
        WHERE c.object_id = $1 AND c.lsn <= $2 AND c.tx = f.tx AND c.pages <> f.pages)",
                {instance.id, horizon}, options);
}

} // namespace cdc::store
