// A version of a key, and how the store's tables hold one.
//
// The current and prior tables don't store the key's hash. The LSN and the times other than the period's are near an
// end of the period, so they are stored as offsets from it, packed in one column. A missing mask or actor is stored as
// an empty one, since one NULL makes a row eight bytes longer. Tables that version 0.1.0 made have a column for each
// header too, and those hold the headers of the rows that have no offsets.
#pragma once

#include "capture/change_table.hpp"
#include "core/offsets.hpp"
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

inline constexpr const char* offsets_column = "hdr__offsets";

struct OffsetHeader {
    Header header;
    Header base;
};

// In their order in that column.
inline constexpr std::array<OffsetHeader, offsets::count> offset_headers{{{Header::was_current_from, Header::from},
                                                                          {Header::inserted, Header::from},
                                                                          {Header::was_current_to, Header::to},
                                                                          {Header::lsn, Header::from}}};

// Whether the current and prior tables need no column for a header.
bool is_derived(Header header);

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

    // The row must be used before the next call.
    const pg::NewRow& write(const pg::NewRow& row, const Version& version) const;

private:
    Datum pack_offsets(const Version& version) const;

    Vector<std::pair<Header, int>> headers_; // those that have a column
    int offsets_ = -1;
    bool has_end_;
    mutable std::array<std::uint8_t, 1 + offsets::most_bytes> packed_{}; // a bytea with a short header
    Vector<int> values_;
};

} // namespace cdc::store
