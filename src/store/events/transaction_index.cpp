#include "store/events/transaction_index.hpp"

#include "pg/error.hpp"
#include "store/events/renumbering.hpp"
#include "store/read/page_hints.hpp"
#include "store/read/page_scan.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace cdc::store::events {
namespace {

namespace operation = capture::operation;

int32 moved(const Moves& moves, int32 stored) {
    const auto move = moves.empty() ? moves.end() : moves.find(stored);
    return move == moves.end() ? std::abs(stored) : move->second;
}

// Visits each chunk that needs a row. An update's old values can be in a row of their own, with the update's number or
// the one before. So a chunk also takes the updates beside its own, and never has such a row without its update.
template <class Visit>
void for_chunks_of(TupleTableSlot* row, const capture::ChangeLayout& layout, const Moves& moves, const Visit& visit) {
    slot_getsomeattrs(row, std::max(layout.sequence, layout.operation) + 1);
    const int32 sequence = DatumGetInt32(row->tts_values[layout.sequence]);
    const char kind = operation::fired(DatumGetChar(row->tts_values[layout.operation]));
    std::array<int32, 3> numbers{moved(moves, stored_number(sequence, kind)), 0, 0};
    if ((kind == operation::update || kind == operation::before) && sequence < PG_INT32_MAX) {
        numbers[1] = moved(moves, sequence + 1);
    }
    if (kind == operation::update) {
        numbers[2] = moved(moves, sequence - 1);
    }
    std::array<int32, 3> chunks{-1, -1, -1};
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (const int32 chunk = TransactionIndex::chunk_of(numbers[i]);
            numbers[i] > 0 && chunk != chunks[0] && chunk != chunks[1]) {
            visit(chunks[i] = chunk);
        }
    }
}

capture::ChangeLayout layout_of(const catalog::Instance& instance) {
    return {instance, pg::OpenRelation(instance.change_table, AccessShareLock)};
}

void sort_and_dedupe(Vector<int32>& pages) {
    std::sort(pages.begin(), pages.end());
    pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
}

// The stamp changes when rows come or go, when a table is rewritten or restored, and when a key changes.
int64 stamp_of(const Transaction& transaction, Instances& instances) {
    uint64 stamp = 0;
    for (const Part& part : transaction.parts) {
        const catalog::Instance& instance = instances.of(part.source);
        uint64 own = hash_combine64(file_stamp(instance.change_table), part.commit_key);
        own = hash_combine64(own, part.rows);
        for (const int i : instance.key_indexes()) {
            own = hash_combine64(own, i);
        }
        stamp += own;
    }
    return static_cast<int64>(stamp);
}

enum Column { consumer_column, chunk_column, source_column, stamp_column, rows_column, pages_column, moves_column };

} // namespace

int32 Slice::event_number(int32 sequence, char operation) const {
    const int32 number = moved(moves, stored_number(sequence, operation));
    const int32 chunk = TransactionIndex::chunk_of(number);
    return chunk >= first_chunk && chunk <= last_chunk ? number : 0;
}

bool Slice::scan(const catalog::Instance& instance, ChangeVisitor visit) const {
    capture::CommitScan commits(instance.id, part.range(), GetActiveSnapshot());
    if (!commits.next()) {
        return false;
    }
    const Commit commit = commit_in(commits.row());
    const int64 tx = commits.row().tx();
    const pg::OpenRelation table(instance.change_table, AccessShareLock);
    const capture::ChangeLayout layout(instance, table);
    int64 found = 0;
    TupleTableSlot* row = table_slot_create(table, nullptr);
    const auto look_at = [&] {
        slot_getsomeattrs(row, layout.tx + 1);
        if (DatumGetInt64(row->tts_values[layout.tx]) != tx) {
            return;
        }
        const int64 before = found;
        for_chunks_of(row, layout, moves,
                      [&](int32 chunk) { found += chunk >= first_chunk && chunk <= last_chunk ? 1 : 0; });
        if (found > before) {
            visit(row, commit);
        }
    };
    for (auto first = pages.begin(); first != pages.end();) {
        const auto gap = std::adjacent_find(first, pages.end(), [](int32 a, int32 b) { return b != a + 1; });
        const auto last = gap == pages.end() ? gap - 1 : gap;
        scan_pages(table, static_cast<BlockNumber>(*first), static_cast<BlockNumber>(*last), GetActiveSnapshot(), row,
                   look_at);
        first = last + 1;
    }
    ExecDropSingleTupleTableSlot(row);
    return found == rows;
}

TransactionIndex::TransactionIndex(ObjectId consumer, const Transaction& transaction, Instances& instances)
    : consumer_(consumer), transaction_(transaction), instances_(instances), stamp_(stamp_of(transaction, instances)) {
    if (!is_saved()) {
        rebuild();
    }
}

bool TransactionIndex::is_saved() const {
    pg::IndexScan rows(catalog::relation("event_chunks"), catalog::relation("event_chunks_pkey"), GetActiveSnapshot());
    rows.seek({{consumer_column, BTEqualStrategyNumber, Int32GetDatum(consumer_)}});
    return rows.next() && rows.row().get<int64>(stamp_column) == stamp_;
}

void TransactionIndex::add_chunks(const Part& part) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const catalog::Instance& instance = instances_.of(part.source);
    const capture::ChangeLayout layout = layout_of(instance);
    const Moves moves = transaction_.round > 0 ? Moves() : find_moves(instance, layout, part);
    Map<int32, std::size_t> places; // in built_
    std::pair<int32, std::size_t> last{-1, 0};
    const auto chunk = [&](int32 number) -> Chunk& {
        if (number != last.first) {
            const auto [place, is_new] = places.try_emplace(number, built_->size());
            if (is_new) {
                const pg::InContext lasting(memory_);
                built_->push_back({number, part.source});
            }
            last = {number, place->second};
        }
        return (*built_)[last.second];
    };
    const int64 missing = scan_changes(instance, layout, {.snapshot = GetActiveSnapshot(), .range = part.range()},
                                       [&](TupleTableSlot* row, const Commit&) {
                                           const auto page =
                                               static_cast<int32>(ItemPointerGetBlockNumber(&row->tts_tid));
                                           for_chunks_of(row, layout, moves, [&](int32 number) {
                                               const pg::InContext lasting(memory_);
                                               Chunk& each = chunk(number);
                                               ++each.rows;
                                               if (each.pages.empty() || each.pages.back() != page) {
                                                   each.pages.push_back(page);
                                               }
                                           });
                                       });
    check_missing_rows(instance, missing);
    for (const auto& [stored, number] : moves) {
        const int32 from = chunk_of(std::abs(stored));
        const auto note = [&, move = std::array{stored, number}](Chunk& each) {
            each.moves.insert(each.moves.end(), move.begin(), move.end());
        };
        note(chunk(from));
        if (number > 0 && chunk_of(number) != from) {
            note(chunk(chunk_of(number)));
        }
    }
}

void TransactionIndex::rebuild() {
    built_.reset();
    memory_.reset();
    const pg::InContext scope(memory_);
    built_.emplace();
    for (const Part& part : transaction_.parts) {
        add_chunks(part);
    }
    std::sort(built_->begin(), built_->end(), [](const Chunk& a, const Chunk& b) {
        return std::pair(a.number, a.source) < std::pair(b.number, b.source);
    });
}

void TransactionIndex::visit_chunks(int32 first, FunctionRef<bool(const Chunk&)> visit) const {
    if (built_) {
        auto chunk = std::ranges::lower_bound(*built_, first, {}, &Chunk::number);
        while (chunk != built_->end() && visit(*chunk)) {
            ++chunk;
        }
        return;
    }
    pg::IndexScan rows(catalog::relation("event_chunks"), catalog::relation("event_chunks_pkey"), GetActiveSnapshot());
    rows.seek({{consumer_column, BTEqualStrategyNumber, Int32GetDatum(consumer_)},
               {chunk_column, BTGreaterEqualStrategyNumber, Int32GetDatum(first)}});
    for (bool goes_on = true; goes_on && rows.next();) {
        const pg::Row row = rows.row();
        goes_on = row.get<int64>(stamp_column) != stamp_ ||
                  visit({row.get<int32>(chunk_column), row.get<int32>(source_column), row.get<int32>(rows_column),
                         row.get<Vector<int32>>(pages_column), row.get<Vector<int32>>(moves_column)});
    }
}

Vector<Slice> TransactionIndex::slices(int32 first, int64 rows, int32 last) const {
    Vector<Slice> found;
    int32 reached = -1;
    visit_chunks(first, [&](const Chunk& chunk) {
        if (chunk.number > last || (rows <= 0 && chunk.number != reached)) {
            return false;
        }
        auto slice = std::ranges::find_if(found, [&](const Slice& each) { return each.part.source == chunk.source; });
        if (slice == found.end()) {
            const auto part = std::ranges::find(transaction_.parts, chunk.source, &Part::source);
            if (part == transaction_.parts.end()) {
                pg::fail(ERRCODE_DATA_CORRUPTED, "cdc.event_chunks lists a table that the transaction didn't change");
            }
            slice = found.insert(found.end(), Slice{*part, first, first});
        }
        reached = chunk.number;
        rows -= chunk.rows;
        slice->rows += chunk.rows;
        slice->pages.insert(slice->pages.end(), chunk.pages.begin(), chunk.pages.end());
        for (std::size_t i = 0; i + 1 < chunk.moves.size(); i += 2) {
            slice->moves.emplace(chunk.moves[i], chunk.moves[i + 1]);
        }
        return true;
    });
    for (Slice& slice : found) {
        slice.last_chunk = reached;
        sort_and_dedupe(slice.pages);
    }
    return found;
}

void TransactionIndex::save(int32 first, int32 last) {
    const auto is_whole = [&](const Slice& slice) {
        return slice.scan(instances_.of(slice.part.source), [](TupleTableSlot*, const Commit&) {});
    };
    if (!built_) {
        if (std::ranges::all_of(slices(first, PG_INT64_MAX, last), is_whole)) {
            return;
        }
        rebuild();
    }
    remove_chunks(consumer_);
    const catalog::Writer table("event_chunks");
    const pg::Scratch per_chunk;
    for (const Chunk& chunk : *built_) {
        CHECK_FOR_INTERRUPTS();
        per_chunk.reset();
        const pg::InContext scope(per_chunk);
        table.add({consumer_, chunk.number, chunk.source, stamp_, chunk.rows, chunk.pages, chunk.moves});
    }
    CommandCounterIncrement();
}

} // namespace cdc::store::events
