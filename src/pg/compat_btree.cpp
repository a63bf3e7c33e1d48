#include "pg/compat_btree.hpp"

extern "C" {
#include "access/nbtree.h"
#include "access/nbtxlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_opfamily.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
}

namespace cdc::pg::compat {
namespace {

IndexTuple entry_at(Page page, OffsetNumber place) {
    return reinterpret_cast<IndexTuple>(PageGetItem(page, PageGetItemId(page, place)));
}

int64 integer_at(const void* entry, std::size_t offset, bool is_wide) {
    const char* place = static_cast<const char*>(entry) + offset;
    return is_wide ? *reinterpret_cast<const int64*>(place) : *reinterpret_cast<const int32*>(place);
}

// 0 for an index in the format of PostgreSQL 11, where the order of equal keys is another.
BlockNumber leaf_with(Relation table [[maybe_unused]], Relation index, IndexTuple entry) {
    BTScanInsert key = _bt_mkscankey(index, entry);
    Buffer leaf = InvalidBuffer;
#if PG_VERSION_NUM >= 170000
    _bt_freestack(_bt_search(index, table, key, &leaf, BT_READ));
#elif PG_VERSION_NUM >= 160000
    _bt_freestack(_bt_search(index, table, key, &leaf, BT_READ, nullptr));
#else
    _bt_freestack(_bt_search(index, key, &leaf, BT_READ, nullptr));
#endif
    const BlockNumber block = key->heapkeyspace ? BufferGetBlockNumber(leaf) : 0;
    _bt_relbuf(index, leaf);
    pfree(key);
    return block;
}

// What _bt_insertonpg() does on a leaf that has room.
void put_on_leaf(Relation index, Buffer leaf, OffsetNumber place, IndexTuple entry) {
    Page page = BufferGetPage(leaf);
    char* bytes = reinterpret_cast<char*>(entry);
    START_CRIT_SECTION();
    if (PageAddItem(page, bytes, IndexTupleSize(entry), place, false, false) == InvalidOffsetNumber) {
        elog(PANIC, "pg_cdc failed to add an entry to index \"%s\"", RelationGetRelationName(index));
    }
    MarkBufferDirty(leaf);
    if (RelationNeedsWAL(index)) {
        xl_btree_insert record{.offnum = place};
        XLogBeginInsert();
        XLogRegisterData(reinterpret_cast<char*>(&record), SizeOfBtreeInsert);
        XLogRegisterBuffer(0, leaf, REGBUF_STANDARD);
        XLogRegisterBufData(0, bytes, static_cast<int>(IndexTupleSize(entry)));
        const XLogRecPtr end = XLogInsert(RM_BTREE_ID, XLOG_BTREE_INSERT_LEAF);
        PageSetLSN(page, end);
    }
    END_CRIT_SECTION();
}

} // namespace

LeafInserter::LeafInserter(Relation index) {
    const int count = index->rd_index->indnatts;
    if (count > most_columns || count != index->rd_index->indnkeyatts) {
        return;
    }
    std::size_t end = MAXALIGN(sizeof(IndexTupleData));
    for (int i = 0; i < count; ++i) {
        const Oid type = TupleDescAttr(index->rd_att, i)->atttypid;
        if ((type != INT4OID && type != INT8OID) || index->rd_opfamily[i] != INTEGER_BTREE_FAM_OID ||
            index->rd_indoption[i] != 0) {
            return;
        }
        const bool is_wide = type == INT8OID;
        columns_[i] = {is_wide ? DOUBLEALIGN(end) : INTALIGN(end), is_wide};
        end = columns_[i].offset + (is_wide ? sizeof(int64) : sizeof(int32));
    }
    column_count_ = count;
    entry_size_ = MAXALIGN(end);
}

LeafInserter::Entry LeafInserter::make_entry(ItemPointer row, const Datum* key) const {
    Entry entry{{*row, static_cast<unsigned short>(entry_size_)}, {}};
    for (int i = 0; i < column_count_; ++i) {
        store_att_byval(reinterpret_cast<char*>(&entry) + columns_[i].offset, key[i],
                        columns_[i].is_wide ? sizeof(int64) : sizeof(int32));
    }
    return entry;
}

int LeafInserter::compare_keys(const Entry& entry, IndexTuple stored, int columns) const {
    for (const auto [offset, is_wide] : std::span(columns_.data(), columns)) {
        const int64 own = integer_at(&entry, offset, is_wide);
        if (const int64 other = integer_at(stored, offset, is_wide); own != other) {
            return own < other ? -1 : 1;
        }
    }
    return 0;
}

// Equal keys are in the order of their rows. Nothing if the server must decide: for a NULL, for a key that may break
// uniqueness, and for a row that falls among those that one entry lists.
std::optional<int> LeafInserter::compare(Relation index, Entry& entry, IndexTuple stored) const {
    if (IndexTupleHasNulls(stored)) {
        return std::nullopt;
    }
    if (const int order = compare_keys(entry, stored, column_count_); order != 0) {
        return order;
    }
    if (!index->rd_index->indisunique && ItemPointerCompare(&entry.header.t_tid, BTreeTupleGetMaxHeapTID(stored)) > 0) {
        return 1;
    }
    return std::nullopt;
}

// An entry belongs on a leaf if it is above one of the leaf's entries and below its high key. That holds whatever has
// happened to the block since it was noted. InvalidOffsetNumber if the entry can't go here.
OffsetNumber LeafInserter::find_place(Relation index, Page leaf, Entry& entry) const {
    if (PageIsNew(leaf) || PageGetFreeSpace(leaf) < entry_size_) {
        return InvalidOffsetNumber;
    }
    const BTPageOpaqueData* facts = BTPageGetOpaque(leaf);
    if (!P_ISLEAF(facts) || P_IGNORE(facts) || P_INCOMPLETE_SPLIT(facts)) {
        return InvalidOffsetNumber;
    }
    if (!P_RIGHTMOST(facts)) {
        IndexTuple high_key = entry_at(leaf, P_HIKEY);
        if (IndexTupleHasNulls(high_key) ||
            compare_keys(entry, high_key, static_cast<int>(BTreeTupleGetNAtts(high_key, index))) >= 0) {
            return InvalidOffsetNumber;
        }
    }
    // The entries before `low` are below the new one, and those from `high` on above it. The last is tried first.
    const int first = P_FIRSTDATAKEY(facts);
    int low = first;
    int high = PageGetMaxOffsetNumber(leaf) + 1;
    for (int middle = high - 1; low < high; middle = (low + high) / 2) {
        const std::optional<int> order = compare(index, entry, entry_at(leaf, static_cast<OffsetNumber>(middle)));
        if (!order) {
            return InvalidOffsetNumber;
        }
        *order > 0 ? low = middle + 1 : high = middle;
    }
    return low > first ? static_cast<OffsetNumber>(low) : InvalidOffsetNumber;
}

bool LeafInserter::add_to_leaf(Relation index, BlockNumber leaf, Entry& entry) const {
    const Buffer buffer = ReadBuffer(index, leaf);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    const OffsetNumber place = find_place(index, BufferGetPage(buffer), entry);
    if (place != InvalidOffsetNumber) {
        CheckForSerializableConflictIn(index, nullptr, leaf);
        put_on_leaf(index, buffer, place, &entry.header);
    }
    UnlockReleaseBuffer(buffer);
    return place != InvalidOffsetNumber;
}

void LeafInserter::insert(Relation table, Relation index, ItemPointer row, Datum* key, bool* nulls) {
    const auto leave_to_server = [&] {
        index_insert(index, key, nulls, row, table, index->rd_index->indisunique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO,
                     false, nullptr);
    };
    if (column_count_ == 0 || nulls[0] || nulls[column_count_ - 1]) {
        leave_to_server();
        return;
    }
    Entry entry = make_entry(row, key);
    BlockNumber& leaf = leaves_[column_count_ == 1 ? 0 : key[0] % leaves_.size()];
    if (leaf == 0 || !add_to_leaf(index, leaf, entry)) {
        leave_to_server();
        leaf = leaf_with(table, index, &entry.header);
    }
}

} // namespace cdc::pg::compat
