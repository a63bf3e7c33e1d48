// The table of an aggregated fact: the sums of its detail table, for each combination of keys.
#pragma once

#include "model/base/key_cache.hpp"
#include "model/engine/query_table.hpp"
#include "model/fact/sum_change.hpp"

namespace cdc::model {

class Summary final : public QueryTable {
public:
    // `roles` and `measures` are columns of the detail table. A snapshot's date counts as a role.
    Summary(const catalog::Object& model, const Layout& detail, Columns roles, const Columns& measures);

    // Called before each pass over the detail table.
    void expect_changes(const Extent& extent);

    // Notes that one key's rows of the detail table are replaced.
    void replace(const Rows& stored, const Rows& wanted);

    // Notes that the sums which a row of the detail table is part of may change. Unless the pass is an apply, they are
    // then computed again.
    void touch(Cells detail_row);

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;

private:
    Vector<Sql> keys(const Extent& extent) override;
    Sql rows_of_key() const override;

    bool sums_alike(Cells a, Cells b) const;
    bool follows_changes() const { return changes_ != nullptr && !has_too_many_; }
    void count(Cells detail_row, bool is_added);
    Cell new_sum(std::size_t measure, Cells key, Cell stored, const SumChange& change);
    const pg::PreparedQuery& checked_sum(std::size_t measure);

    const catalog::Object& model_;
    const Layout& detail_;
    Columns roles_;
    Columns measures_;
    Vector<int64> touched_; // the keys of each row in turn
    bool has_too_many_ = false;
    MemoryContext memory_ = CurrentMemoryContext;
    KeyCache<SumChange*>* changes_ = nullptr; // one for each measure; null if the touched sums are computed again
    Vector<const pg::PreparedQuery*> checked_sums_;
};

} // namespace cdc::model
