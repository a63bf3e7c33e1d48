#include "pg/footprint.hpp"

#include "pg/compat.hpp"
#include "pg/memory.hpp"
#include "pg/relation.hpp"
#include "pg/value.hpp"

extern "C" {
#include "access/heapam.h"
#include "catalog/catalog.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"
#include "utils/pgstat_internal.h"
}

namespace cdc::pg {
namespace {

// The transaction that has updated or deleted a version; invalid if none has. The caller has locked or copied it.
TransactionId ender_of(HeapTupleHeader version) {
    if ((version->t_infomask & HEAP_XMAX_INVALID) != 0 || HEAP_XMAX_IS_LOCKED_ONLY(version->t_infomask)) {
        return InvalidTransactionId;
    }
    const TransactionId ender = HeapTupleHeaderGetUpdateXid(version);
    const bool counts =
        TransactionIdIsValid(ender) && (TransactionIdIsCurrentTransactionId(ender) ||
                                        (!TransactionIdIsInProgress(ender) && TransactionIdDidCommit(ender)));
    return counts ? ender : InvalidTransactionId;
}

HeapTuple copy_version(Relation table, ItemPointerData position) {
    HeapTupleData stored{};
    stored.t_self = position;
    Buffer page = InvalidBuffer;
    if (!heap_fetch(table, SnapshotAny, &stored, &page, false)) {
        elog(ERROR, "pg_cdc cannot find a version of a row of \"%s\"", RelationGetRelationName(table));
    }
    LockBuffer(page, BUFFER_LOCK_SHARE);
    HeapTuple copy = heap_copytuple(&stored);
    UnlockReleaseBuffer(page);
    return copy;
}

// Visits each ended version of a row, and returns a copy of the version that is left, if any.
HeapTuple follow_row(Relation table, ItemPointerData position,
                     FunctionRef<void(ItemPointerData position, TransactionId ender)> visit) {
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        HeapTuple version = copy_version(table, position);
        const TransactionId ender = ender_of(version->t_data);
        if (!TransactionIdIsValid(ender)) {
            return version;
        }
        visit(position, ender);
        const bool is_gone = HeapTupleHeaderIndicatesMovedPartitions(version->t_data) ||
                             ItemPointerEquals(&version->t_data->t_ctid, &position);
        position = version->t_data->t_ctid;
        heap_freetuple(version);
        if (is_gone) {
            return nullptr;
        }
    }
}

bool have_same_values(HeapTuple a, HeapTuple b, TupleDesc shape) {
    for (int i = 0; i < shape->natts; ++i) {
        const FormData_pg_attribute* column = TupleDescAttr(shape, i);
        if (column->attisdropped) {
            continue;
        }
        NullableDatum left{};
        NullableDatum right{};
        left.value = heap_getattr(a, i + 1, shape, &left.isnull);
        right.value = heap_getattr(b, i + 1, shape, &right.isnull);
        if (!same_image(left.value, left.isnull, right.value, right.isnull, column->attbyval, column->attlen)) {
            return false;
        }
    }
    return true;
}

// As the server's own messages do, this keeps back a key that the current user may not read.
String primary_key_text(Relation table, HeapTuple row) {
    list_free(RelationGetIndexList(table));
    if (table->rd_pkindex == InvalidOid) {
        return {};
    }
    const OpenRelation index(table->rd_pkindex, AccessShareLock);
    std::array<Datum, INDEX_MAX_KEYS> values{};
    std::array<bool, INDEX_MAX_KEYS> nulls{};
    for (int i = 0; i < index->rd_index->indnkeyatts; ++i) {
        values[i] = heap_getattr(row, index->rd_index->indkey.values[i], table->rd_att, &nulls[i]);
    }
    const char* key = BuildIndexValueDescription(index, values.data(), nulls.data());
    return key == nullptr ? "" : key;
}

} // namespace

std::pair<Oid, uint64> RowVersion::order() const {
    return {table, uint64{ItemPointerGetBlockNumberNoCheck(&position)} << 16 | position.ip_posid};
}

std::optional<RowVersion> latest_version(const RowVersion& version) {
    const OpenRelation table(version.table, AccessShareLock);
    HeapTuple row = follow_row(table, version.position, [](ItemPointerData, TransactionId) {});
    if (row == nullptr) {
        return std::nullopt;
    }
    const RowVersion latest{version.table, row->t_self};
    heap_freetuple(row);
    return latest;
}

Footprint::Footprint() {
    if (!pgstat_track_counts) {
        settings_.emplace().set("track_counts", "on");
    }
}

// The ids of later subtransactions are higher, and those of the enclosing ones lower.
bool Footprint::is_own(TransactionId transaction) const {
    return TransactionIdIsCurrentTransactionId(transaction) && TransactionIdFollowsOrEquals(transaction, first_);
}

Map<Oid, TableWrites> Footprint::writes() const {
    Map<Oid, TableWrites> tables;
    for (const PgStat_SubXactStatus* level = pgstat_get_xact_stack_level(GetCurrentTransactionNestLevel());
         level != nullptr && level->nest_level >= level_; level = level->prev) {
        for (const PgStat_TableXactStatus* counts = level->first; counts != nullptr; counts = counts->next) {
            const Oid table = compat::counted_table(*counts);
            if (!IsCatalogRelationOid(table) && get_rel_relkind(table) == RELKIND_RELATION &&
                get_rel_persistence(table) != RELPERSISTENCE_TEMP) {
                TableWrites& sum = tables[table];
                sum.ended += counts->tuples_updated + counts->tuples_deleted;
                sum.added += counts->tuples_inserted - counts->tuples_deleted;
                sum.is_truncated |= counts->truncdropped;
            }
        }
    }
    return tables;
}

void Footprint::add_ended_versions(const RowVersion& version, Vector<RowVersion>& ended) const {
    const OpenRelation table(version.table, AccessShareLock);
    HeapTuple left = follow_row(table, version.position, [&](ItemPointerData position, TransactionId ender) {
        if (is_own(ender)) {
            ended.push_back({version.table, position});
        }
    });
    if (left != nullptr) {
        heap_freetuple(left);
    }
}

Vector<ChangedRow> Footprint::other_changes(Oid table, const Vector<RowVersion>& expected, int64 versions,
                                            std::size_t limit) const {
    Vector<ChangedRow> changed;
    const OpenRelation relation(table, AccessShareLock);
    TableScanDesc scan = table_beginscan_strat(relation, SnapshotAny, 0, nullptr, true, false);
    while (versions > 0 && changed.size() < limit) {
        HeapTuple row = heap_getnext(scan, ForwardScanDirection);
        if (row == nullptr) {
            break;
        }
        const Buffer page = reinterpret_cast<HeapScanDesc>(scan)->rs_cbuf;
        LockBuffer(page, BUFFER_LOCK_SHARE);
        const bool is_locked_or_live =
            (row->t_data->t_infomask & HEAP_XMAX_INVALID) != 0 || HEAP_XMAX_IS_LOCKED_ONLY(row->t_data->t_infomask);
        const bool is_ended = !is_locked_or_live && is_own(HeapTupleHeaderGetUpdateXid(row->t_data));
        const bool is_new = is_ended && is_own(HeapTupleHeaderGetXmin(row->t_data));
        LockBuffer(page, BUFFER_LOCK_UNLOCK);
        if (!is_ended || std::binary_search(expected.begin(), expected.end(), RowVersion{table, row->t_self})) {
            continue;
        }
        --versions;
        if (is_new) {
            continue;
        }
        HeapTuple left = follow_row(relation, row->t_self, [](ItemPointerData, TransactionId) {});
        if (left == nullptr || !have_same_values(row, left, relation->rd_att)) {
            changed.push_back({table, primary_key_text(relation, row), left == nullptr});
        }
        if (left != nullptr) {
            heap_freetuple(left);
        }
    }
    table_endscan(scan);
    return changed;
}

} // namespace cdc::pg
