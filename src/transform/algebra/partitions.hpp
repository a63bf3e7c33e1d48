// Finding the rows that share a key, where NULL is a value like any other: the groups of GROUP BY, the partitions of a
// window, and the rows of one key of the result.
#pragma once

#include "model/base/cells.hpp"
#include "transform/algebra/pass.hpp"

namespace cdc::transform::algebra {

// All rows of the partitions in which `source` has changed, from both sides of each change, with hdr__time and hdr__at.
std::optional<Sql> touched_partitions(Pass& pass, const Operator* source, const Vector<Attribute>& key);

// Leaves out of an operator's changes the rows that are the same on both sides of their instant.
Sql without_unchanged(const Sql& changes, const Operator& source);

// A statement over the rows of one partition at one instant, which is planned once for each pattern of NULLs.
class PartitionQuery {
public:
    PartitionQuery(const Operator* source, const Vector<Attribute>& key) : source_(source), key_(key) {}

    // `statement` is given the SELECT of those rows, whose instant is $1. It must give the same text each time.
    void run(std::span<const model::Cell> key, TimestampTz instant, FunctionRef<Sql(const Sql& rows)> statement,
             pg::RowVisitor visit);

private:
    const Operator* source_;
    Vector<Attribute> key_;
    MemoryContext context_ = CurrentMemoryContext;
    Map<String, const pg::PreparedQuery*> plans_;
};

} // namespace cdc::transform::algebra
