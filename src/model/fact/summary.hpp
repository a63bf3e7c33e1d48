// The table of an aggregated fact: the sums of its detail table, for each combination of keys.
#pragma once

#include "model/engine/query_table.hpp"

namespace cdc::model {

class Summary final : public QueryTable {
public:
    // `roles` and `measures` are columns of the detail table.
    Summary(const catalog::Object& model, const Layout& detail, Columns roles, const Columns& measures);

    // Whether two rows of the detail table count the same.
    bool sums_alike(Cells a, Cells b) const;

    // Notes that a row of the detail table comes or goes.
    void touch(Cells detail_row);

private:
    Vector<Sql> keys(const Extent& extent) override;
    Sql rows_of_key() const override;

    const catalog::Object& model_;
    const Layout& detail_;
    Columns roles_;
    Columns measures_;
    Vector<int64> touched_; // the keys of each row in turn
    bool has_too_many_ = false;
};

} // namespace cdc::model
