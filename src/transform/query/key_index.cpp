#include "transform/query/key_index.hpp"

#include "pg/error.hpp"
#include "transform/query/input_indexes.hpp"

extern "C" {
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"
}

namespace cdc::transform {
namespace {

// Whether a key's values give an index's whole entry.
bool is_of_key(const IndexInfo& index, int key_size) {
    Bitmapset* read = nullptr;
    pull_varattnos(reinterpret_cast<Node*>(index.ii_Expressions), 1, &read);
    return index.ii_Am == BTREE_AM_OID && index.ii_Predicate == NIL &&
           bms_next_member(read, key_size - FirstLowInvalidHeapAttributeNumber) < 0 &&
           std::all_of(index.ii_IndexAttrNumbers, index.ii_IndexAttrNumbers + index.ii_NumIndexAttrs,
                       [&](AttrNumber column) { return column <= key_size; });
}

} // namespace

Sql key_index_terms(std::span<const pg::Column> key) {
    Vector<Sql> terms;
    Vector<Sql> hashed;
    EntryRoom room;
    for (const pg::Column& column : key) {
        if (room.take(column.type)) {
            terms.emplace_back(Identifier{column.name});
        } else if (lookup_type_cache(column.type.type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC)->hash_proc !=
                   InvalidOid) {
            hashed.emplace_back(Identifier{column.name});
        }
    }
    if (!hashed.empty()) {
        terms.push_back("pg_catalog.hash_record(ROW(" + join(hashed) + "))");
    }
    return terms.empty() ? Sql("((true))") : "(" + join(terms) + ")";
}

KeyIndex::KeyIndex(Oid table, const model::KeyType& key_type) : key_type_(key_type) {
    const pg::OpenRelation relation(table, AccessShareLock);
    const List* indexes = RelationGetIndexList(relation);
    for (int i = 0; i < list_length(indexes) && !scan_; ++i) {
        const pg::OpenRelation index(list_nth_oid(indexes, i), AccessShareLock);
        terms_ = BuildIndexInfo(index);
        if (index->rd_index->indisvalid && is_of_key(*terms_, static_cast<int>(key_type.size()))) {
            scan_.emplace(table, index->rd_id, GetActiveSnapshot());
        }
    }
    if (!scan_) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} has lost its index", pg::display_name(table)),
                 {.hint = "Call cdc_rebuild for its transform."});
    }
    sought_ = MakeSingleTupleTableSlot(CreateTupleDescCopy(relation->rd_att), &TTSOpsVirtual);
    ExecStoreAllNullTuple(sought_);
    GetPerTupleExprContext(state_)->ecxt_scantuple = sought_;
    bounds_.resize(terms_->ii_NumIndexKeyAttrs);
}

TupleTableSlot* KeyIndex::find(model::Cells key) {
    for (std::size_t i = 0; i < key.size(); ++i) {
        sought_->tts_values[i] = key[i].value;
        sought_->tts_isnull[i] = key[i].isnull;
    }
    std::array<Datum, INDEX_MAX_KEYS> values{};
    std::array<bool, INDEX_MAX_KEYS> nulls{};
    ResetPerTupleExprContext(state_);
    FormIndexDatum(terms_, sought_, state_, values.data(), nulls.data());
    for (int i = 0; i < std::ssize(bounds_); ++i) {
        bounds_[i] = {i, BTEqualStrategyNumber, values.at(i), nulls.at(i)};
    }
    scan_->seek({bounds_.data(), bounds_.size()});
    while (scan_->next()) {
        if (key_type_.starts(scan_->row(), key)) {
            return scan_->slot();
        }
    }
    return nullptr;
}

} // namespace cdc::transform
