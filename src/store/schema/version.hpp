// A version of a key, and how the store's tables hold one.
#pragma once

#include "capture/change_table.hpp"
#include "pg/writer.hpp"

namespace cdc::store {

// The header columns of the store's relations; each has some of them.
enum class Header {
    operation,
    lsn,
    from,
    inserted,
    was_current_from,
    key_hash,
    mask,
    user,
    actor,
    to,
    was_current_to,
    store,
    sequence,
    feed_operation,
};
inline constexpr std::size_t header_count = static_cast<std::size_t>(Header::feed_operation) + 1;

// What Header::feed_operation holds: SQL Server's codes for __$operation.
namespace feed_operation {
inline constexpr int32 deleted = 1;
inline constexpr int32 inserted = 2;
inline constexpr int32 before_update = 3;
inline constexpr int32 after_update = 4;
} // namespace feed_operation

using Headers = Vector<Header>;

Headers current_headers();
Headers prior_headers();
Headers pending_headers();
Headers log_headers();

const char* column_name(Header header);
Oid column_type(Header header);

class Version {
public:
    Version() { headers_.fill({0, true}); }

    NullableDatum operator[](Header header) const { return headers_[static_cast<std::size_t>(header)]; }
    void set(Header header, NullableDatum value) { headers_[static_cast<std::size_t>(header)] = value; }
    void set(Header header, Datum value) { set(header, {value, false}); }

    char operation() const { return DatumGetChar((*this)[Header::operation].value); }
    TimestampTz from() const { return DatumGetTimestampTz((*this)[Header::from].value); }
    bool is_delete() const { return capture::operation::is_delete(operation()); }
    bool is_applied() const { return !(*this)[Header::was_current_from].isnull; }

    // A copy, values and all, in the current memory context.
    Version copy(const catalog::Instance& instance) const;

    capture::Image image;

private:
    std::array<NullableDatum, header_count> headers_;
};

// Where a relation keeps the parts of a version. Making one checks the relation's shape.
class VersionLayout {
public:
    VersionLayout(const catalog::Instance& instance, Relation relation, const Headers& headers);

    int position(Header header) const;
    int position(int column_index) const { return values_[column_index]; }

    // `image` is filled and becomes the version's.
    Version read(TupleTableSlot* row, const capture::Image& image) const;
    const pg::NewRow& write(const pg::NewRow& row, const Version& version) const;

private:
    Vector<std::pair<Header, int>> headers_;
    Vector<int> values_;
};

} // namespace cdc::store
