// Where the states of a key go: to the table, and to the store as changes or as rewritten versions.
#pragma once

#include "catalog/progress.hpp"
#include "store/derived/derived_writer.hpp"
#include "transform/keep/history_rewriter.hpp"
#include "transform/keep/instant_lsns.hpp"
#include "transform/keep/result_table.hpp"

namespace cdc::transform {

// Goes on from the rows of the table, and writes each change to the store if there is one.
class IncrementalWriter final : public KeyWriter {
public:
    IncrementalWriter(const ResultShape& shape, ResultTable& table, store::DerivedWriter* store,
                      const InstantLsns& lsns)
        : table_(table), store_(store), lsns_(lsns) {
        if (store != nullptr) {
            columns_.emplace(store->instance(), shape);
        }
    }

    KeyRow begin_key(Cells key) override { return table_.find(key); }

    void change(TimestampTz time, const KeyRow& before, const KeyRow& after) override {
        if (columns_) {
            store_->add(columns_->image_of(before), columns_->image_of(after), lsns_.of(time), time);
        }
    }

    void end_key(const KeyRow& last) override { table_.set(last); }

private:
    ResultTable& table_;
    store::DerivedWriter* store_;
    const InstantLsns& lsns_;
    std::optional<StoreColumns> columns_;
};

// For a table without history.
class RefillingWriter final : public KeyWriter {
public:
    RefillingWriter(ResultTable& table, bool keeps_rows) : table_(table), keeps_rows_(keeps_rows) {}

    KeyRow begin_key(Cells key) override {
        const KeyRow row = table_.find(key);
        return keeps_rows_ ? row : std::nullopt;
    }

    void change(TimestampTz /*time*/, const KeyRow& /*before*/, const KeyRow& /*after*/) override {}
    void end_key(const KeyRow& last) override { table_.set(last); }

private:
    ResultTable& table_;
    bool keeps_rows_;
};

// Goes on from the store's versions before the first instant.
class RestatingWriter final : public KeyWriter {
public:
    RestatingWriter(ResultTable& table, HistoryRewriter& history, catalog::Progress& shown,
                    FunctionRef<void(const RewrittenKey&)> report)
        : table_(table), history_(history), shown_(shown), report_(report) {}

    KeyRow begin_key(Cells key) override {
        table_.find(key);
        return history_.begin_key(key);
    }

    void change(TimestampTz time, const KeyRow& before, const KeyRow& after) override {
        history_.change(time, before, after);
        shown_.step();
    }

    void end_key(const KeyRow& last) override {
        table_.set(last);
        if (const std::optional<RewrittenKey> rewritten = history_.end_key(last)) {
            report_(*rewritten);
        }
    }

private:
    ResultTable& table_;
    HistoryRewriter& history_;
    catalog::Progress& shown_;
    FunctionRef<void(const RewrittenKey&)> report_;
};

} // namespace cdc::transform
