// A table whose rows a query gives as they are, key by key.
#pragma once

#include "model/kind/rules.hpp"

namespace cdc::model {

class QueryTable : public TimelineSource, public Rules {
public:
    Stage stage() { return {this, {this}}; }

    Fields stored_key() const override { return layout.fields(layout.key); }
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;

protected:
    ~QueryTable() = default;

    // Queries for the keys of an extent: the key's columns, and the time from which on to recompute.
    virtual Vector<Sql> keys(const Extent& extent) = 0;

    // A query for the rows of a key `k`, which has the key's columns and hdr__since, with the layout's columns in
    // order.
    virtual Sql rows_of_key() const = 0;

private:
    std::optional<Sql> query(const Extent& extent, const Sql& stored_keys, OnError on_error) override;
    void add(Timeline& timeline, TimestampTz from, const pg::Row& row, int first) override;

    Fields fields_;
};

} // namespace cdc::model
