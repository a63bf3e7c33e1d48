#include "pg/scan.hpp"

#include "pg/compat.hpp"
#include "pg/memory.hpp"
#include "pg/error.hpp"

extern "C" {
#include "catalog/pg_trigger.h"
#include "catalog/pg_am.h"
#include "utils/typcache.h"
}

namespace cdc::pg {
namespace {

// Whether an index orders its first columns as these columns' own types and collations do.
bool starts_with(Relation table, Relation index, std::span<const int> positions) {
    if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
        index->rd_index->indnkeyatts < static_cast<int>(positions.size()) || is_partial(index)) {
        return false;
    }
    const int16* columns = index->rd_index->indkey.values;
    for (std::size_t i = 0; i < positions.size(); ++i) {
        const FormData_pg_attribute* attribute = TupleDescAttr(table->rd_att, positions[i]);
        if (columns[i] != positions[i] + 1 || index->rd_indcollation[i] != attribute->attcollation ||
            index->rd_indoption[i] != 0 ||
            index->rd_opfamily[i] != lookup_type_cache(attribute->atttypid, TYPECACHE_BTREE_OPFAMILY)->btree_opf) {
            return false;
        }
    }
    return true;
}

// pg_repack gives the rows that it copies the visibility of its own transactions, so an older snapshot finds some or
// none of them. It waits for the snapshots that are older than its trigger, so any that it passes by sees that trigger.
void require_not_repacked_since(Relation table, Snapshot snapshot) {
    if (is_rewritten_since(table->rd_id, snapshot) && find_trigger(table->rd_id, "repack_trigger", snapshot)) {
        fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             text("{} has been repacked since this snapshot was taken", display_name(table->rd_id)),
             {.hint = "Try the transaction again."});
    }
}

} // namespace

Oid find_index(Relation table, std::span<const int> positions) {
    const List* indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); ++i) {
        if (starts_with(table, OpenRelation(list_nth_oid(indexes, i), AccessShareLock), positions)) {
            return list_nth_oid(indexes, i);
        }
    }
    return InvalidOid;
}

bool is_rewritten_since(Oid table, Snapshot snapshot) {
    HeapTuple entry = IsMVCCSnapshot(snapshot) && table >= FirstNormalObjectId
                          ? SearchSysCache1(RELOID, ObjectIdGetDatum(table))
                          : nullptr;
    if (entry == nullptr) {
        return false;
    }
    const TransactionId changed_by = HeapTupleHeaderGetXmin(entry->t_data);
    const Oid file = reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->relfilenode;
    ReleaseSysCache(entry);
    if (TransactionIdPrecedes(changed_by, snapshot->xmin)) {
        return false;
    }
    IndexScan earlier(RelationRelationId, ClassOidIndexId, snapshot);
    earlier.seek({{0, BTEqualStrategyNumber, ObjectIdGetDatum(table)}});
    return earlier.next() && earlier.row().get<Oid>(Anum_pg_class_relfilenode - 1) != file;
}

std::optional<TriggerFacts> find_trigger(Oid table, const char* name, Snapshot snapshot) {
    NameData key;
    namestrcpy(&key, name);
    IndexScan trigger(TriggerRelationId, TriggerRelidNameIndexId, snapshot);
    trigger.seek({{0, BTEqualStrategyNumber, ObjectIdGetDatum(table)}, {1, BTEqualStrategyNumber, NameGetDatum(&key)}});
    if (!trigger.next()) {
        return std::nullopt;
    }
    const Row row = trigger.row();
    const auto* columns = reinterpret_cast<const int2vector*>(DatumGetPointer(row.datum(Anum_pg_trigger_tgattr - 1)));
    return TriggerFacts{row.get<char>(Anum_pg_trigger_tgenabled - 1),
                        DatumGetInt16(row.datum(Anum_pg_trigger_tgtype - 1)), row.get<Oid>(Anum_pg_trigger_tgfoid - 1),
                        columns->dim1 > 0 || !row.is_null(Anum_pg_trigger_tgqual - 1)};
}

IndexScan::IndexScan(Oid table, Oid index, Snapshot snapshot)
    : table_(table, AccessShareLock), index_(index, AccessShareLock), snapshot_(snapshot),
      slot_(table_slot_create(table_, nullptr)) {
    require_not_repacked_since(table_, snapshot);
}

IndexScan::~IndexScan() {
    ExecDropSingleTupleTableSlot(slot_);
    if (scan_ != nullptr) {
        index_endscan(scan_);
    }
}

void IndexScan::seek(std::span<const Bound> bounds) {
    const InContext own(context_);
    const auto count = static_cast<int>(bounds.size());
    if (scan_ == nullptr) {
        keys_.resize(count);
        scan_ = compat::begin_index_scan(table_, index_, snapshot_, count);
    }
    for (int i = 0; i < count; ++i) {
        const auto [column, strategy, value, is_null] = bounds[i];
        if (is_null) {
            Assert(strategy == BTEqualStrategyNumber);
            ScanKeyEntryInitialize(&keys_[i], SK_ISNULL | SK_SEARCHNULL, static_cast<AttrNumber>(column + 1),
                                   InvalidStrategy, InvalidOid, InvalidOid, InvalidOid, 0);
            continue;
        }
        if (keys_[i].sk_attno != column + 1 || keys_[i].sk_strategy != strategy) {
            const Oid type = index_->rd_opcintype[column];
            const Oid comparison =
                get_opfamily_member(index_->rd_opfamily[column], type, type, static_cast<int16>(strategy));
            ScanKeyEntryInitialize(&keys_[i], 0, static_cast<AttrNumber>(column + 1), strategy, InvalidOid,
                                   index_->rd_indcollation[column], get_opcode(comparison), value);
        }
        keys_[i].sk_argument = value;
    }
    index_rescan(scan_, keys_.data(), count, nullptr, 0);
}

bool IndexScan::next(ScanDirection direction) {
    const InContext own(context_);
    return index_getnext_slot(scan_, direction, slot_);
}

} // namespace cdc::pg
