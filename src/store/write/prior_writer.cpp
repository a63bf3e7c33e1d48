#include "store/write/prior_writer.hpp"

#include "generated/generate.hpp"
#include "store/schema/key.hpp"

extern "C" {
#include "access/brin.h"
#include "catalog/pg_am.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

constexpr int64 changes_worth_sorting = 10000;
constexpr BlockNumber pages_worth_indexing = 128;
constexpr BlockNumber pages_per_range = 32;

Oid range_index_of(Relation prior) {
    const int end = pg::require_column(prior, column_name(Header::to), TIMESTAMPTZOID);
    const List* indexes = RelationGetIndexList(prior);
    for (int i = 0; i < list_length(indexes); ++i) {
        const pg::OpenRelation index(list_nth_oid(indexes, i), AccessShareLock);
        const int16* columns = index->rd_index->indkey.values;
        if (index->rd_rel->relam == BRIN_AM_OID && index->rd_index->indisvalid && columns[0] == end + 1 &&
            !pg::is_partial(index)) {
            return index->rd_id;
        }
    }
    return InvalidOid;
}

// The last range is left until it is full, since each new version would otherwise rewrite its summary.
void summarize_ranges(Oid table, Oid index, BlockNumber first_new, BlockNumber pages) {
    const BlockNumber size = BrinGetPagesPerRange(pg::OpenRelation(index, NoLock));
    if (first_new / size == pages / size || !ConditionalLockRelationOid(table, ShareUpdateExclusiveLock)) {
        return;
    }
    for (BlockNumber range = first_new / size; range < pages / size; ++range) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        DirectFunctionCall2(brin_summarize_range, ObjectIdGetDatum(index), Int64GetDatum(int64{range} * size));
    }
    UnlockRelationOid(table, ShareUpdateExclusiveLock);
}

} // namespace

PriorWriter::PriorWriter(const catalog::Instance& instance, int64 changes)
    : instance_(instance), writer_(instance.prior_table), layout_(instance, writer_.relation(), prior_headers()),
      pages_before_(RelationGetNumberOfBlocks(writer_.relation())),
      is_worth_sorting_(changes >= changes_worth_sorting) {}

// Versions arrive key by key. A key has one stored version to close, so only the others need to be put in order.
void PriorWriter::add(const Version& version, bool was_stored, const Vector<int>& left_out) {
    const pg::NewRow row = writer_.row();
    layout_.write(row, version);
    for (const int i : left_out) {
        row.set(layout_.position(i), 0, true);
    }
    if (was_stored || !is_worth_sorting_) {
        writer_.insert(row);
        return;
    }
    if (sort_ == nullptr) {
        begin_sort();
    }
    tuplesort_puttupleslot(sort_, row.finish());
}

void PriorWriter::add_unsorted(const Version& version) {
    writer_.insert(layout_.write(writer_.row(), version));
}

void PriorWriter::replace(TupleTableSlot* stored, const Version& version) {
    writer_.remove(stored);
    add(version, false, {});
}

void PriorWriter::begin_sort() {
    const pg::InContext scope(memory_);
    Vector<AttrNumber> columns{static_cast<AttrNumber>(layout_.position(Header::to) + 1)};
    Vector<Oid> orderings{lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_LT_OPR)->lt_opr};
    Vector<Oid> collations{InvalidOid};
    for (const int i : instance_.key_indexes()) {
        columns.push_back(static_cast<AttrNumber>(layout_.position(i) + 1));
        orderings.push_back(ordering_of(instance_.columns[i]));
        collations.push_back(instance_.columns[i].type.collation);
    }
    Vector<bool> nulls_first(columns.size(), false);
    sort_ = tuplesort_begin_heap(writer_.relation()->rd_att, static_cast<int>(columns.size()), columns.data(),
                                 orderings.data(), collations.data(), nulls_first.data(), work_mem, nullptr,
                                 TUPLESORT_NONE);
}

void PriorWriter::finish() {
    if (sort_ != nullptr) {
        TupleTableSlot* sorted = MakeSingleTupleTableSlot(writer_.relation()->rd_att, &TTSOpsMinimalTuple);
        tuplesort_performsort(sort_);
        while (tuplesort_gettupleslot(sort_, true, false, sorted, nullptr)) {
            CHECK_FOR_INTERRUPTS();
            const pg::NewRow row = writer_.row();
            row.copy(sorted);
            writer_.insert(row);
        }
        ExecDropSingleTupleTableSlot(sorted);
        tuplesort_end(sort_);
    }
    writer_.finish();
}

void index_ends(const catalog::Instance& instance, BlockNumber first_new) {
    const Oid table = instance.prior_table;
    BlockNumber pages = 0;
    Oid index = InvalidOid;
    bool is_in_use = false;
    {
        const pg::OpenRelation prior(table, AccessShareLock);
        pages = RelationGetNumberOfBlocks(prior);
        index = pages < pages_worth_indexing ? InvalidOid : range_index_of(prior);
        is_in_use = prior->rd_refcnt > 1 || AfterTriggerPendingOnRel(table);
    }
    if (index != InvalidOid) {
        const pg::RunAs owner(instance.owner());
        summarize_ranges(table, index, std::min(first_new, pages), pages);
    } else if (pages >= pages_worth_indexing && !is_in_use && ConditionalLockRelationOid(table, ShareLock)) {
        generated::run_as_extension(
            sql("CREATE INDEX ON {prior} USING brin (hdr__to_timestamp) WITH (pages_per_range = {pages})",
                {{"prior", pg::name_of(table)}, {"pages", pages_per_range}}));
    }
}

} // namespace cdc::store
