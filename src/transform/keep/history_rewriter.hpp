// Restating a store: the versions that each key should have from an instant on are merged with the stored ones by
// their ends, and only those that differ are written. Versions that ended before that instant stay as they are.
#pragma once

#include "store/schema/current_rows.hpp"
#include "store/write/prior_writer.hpp"
#include "transform/keep/resolver.hpp"
#include "transform/keep/store_columns.hpp"
#include "store/derived/authors.hpp"

namespace cdc::transform {

// A key whose versions have been rewritten.
struct RewrittenKey {
    Cells key;
    KeyRow before; // its present row
    KeyRow after;
    bool has_versions;
};

class HistoryRewriter final {
public:
    // No version gets an LSN above `through`.
    HistoryRewriter(const catalog::Instance& store, const ResultShape& shape, TimestampTz first, Lsn through,
                    int64 expected_versions);

    // The steps of a KeyWriter. end_key() returns nothing if none of the key's versions has been rewritten.
    KeyRow begin_key(Cells key);
    void change(TimestampTz time, const KeyRow& before, const KeyRow& after);
    std::optional<RewrittenKey> end_key(const KeyRow& last);

    // Must be called. Returns the number of versions that were written or removed.
    int64 finish();

private:
    void next_closed();
    void drop_closed_before(TimestampTz end);
    void close(TimestampTz end);
    bool is_stored_as(const store::Version& stored);

    const catalog::Instance& store_;
    const ResultShape& shape_;
    StoreColumns columns_;
    TimestampTz first_;
    Lsn through_;
    Datum now_ = TimestampTzGetDatum(GetCurrentTimestamp());
    bool was_empty_;

    pg::TableWriter current_;
    store::VersionLayout current_layout_;
    store::CurrentRows current_rows_;
    store::PriorWriter prior_;
    pg::OpenRelation prior_table_;
    store::VersionLayout prior_layout_;
    pg::IndexScan prior_rows_;
    capture::Image closed_image_;
    store::Authors authors_{GetActiveSnapshot()};

    Cells key_;
    std::optional<store::Version> stored_open_;
    std::optional<store::Version> stored_closed_; // the next one that has yet to be merged
    std::optional<store::Version> open_;
    std::array<pg::Scratch, 2> open_memory_;
    std::size_t turn_ = 0;
    int64 written_ = 0;
    int64 written_before_key_ = 0;
};

} // namespace cdc::transform
