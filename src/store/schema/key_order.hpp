// Conditions on an instance's keys, and orders to walk them in.
//
// A condition calls the key's columns hdr__key_1, hdr__key_2 and so on, so it can be stored while they are renamed.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::store {

// `position` counts from 1, in key order.
Sql key_part(int32 position);

// The rows of a query that meet a condition on their keys. The key's parts follow the query's own columns.
Sql rows_where(const catalog::Instance& instance, const Sql& query, const Sql& condition);

// A query for just the key columns of a table.
Sql keys_of(const catalog::Instance& instance, Oid table);

// Whether reading a constant of a base type runs nothing that a user wrote, such as the check of a domain inside it.
bool has_plain_constants(Oid type);

// A key in an order is the text of its parts in that order, under pinned formats.
class KeyOrder {
public:
    // By the parts at these positions, and then by the others.
    explicit KeyOrder(const catalog::Instance& instance, Vector<int32> leading = {});

    Strings names() const;
    Sql parts() const;
    bool has_index_on(Oid table) const;

    // Both are true for an empty key.
    Sql above(const Strings& key) const;
    Sql up_to(const Strings& key) const;

    // The key at a rank, from 1, among the rows of a table that meet a condition; empty if there are fewer rows.
    Strings key_at(int64 rank, Oid table, const Sql& condition) const;

    Strings key_of(const capture::Image& image) const;
    capture::Image image_of(const Strings& key) const;

private:
    enum class Side { above, up_to };

    const catalog::StoredColumn& column(std::size_t part) const;
    Sql compare(Side side, const Strings& key) const;

    const catalog::Instance& instance_;
    Vector<int> key_;
    Vector<int32> positions_;
};

} // namespace cdc::store
