// Writing the catalog's rows without running a statement, so from anywhere: a trigger, or a transaction that is
// committing.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// Making one locks the table and its indexes. The row triggers and indexes that others have given the table, as
// pg_repack does, apply as they do to any statement.
class Writer {
public:
    explicit Writer(const char* table);
    ~Writer() = default;
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    // Values for columns that the table lacks, as it does before the extension is updated, are left out.
    void add(std::initializer_list<pg::Value> values) const;

    // Removes a row that no other transaction is changing.
    void remove(ItemPointerData row) const;

private:
    struct Shape;
    static const Shape& shape_of(Relation table);

    pg::OpenRelation table_;
    const Shape& shape_;
};

inline void insert(const char* table, std::initializer_list<pg::Value> values) {
    Writer(table).add(values);
}

} // namespace cdc::catalog
