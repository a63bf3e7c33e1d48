#include "store/schema/version.hpp"

extern "C" {
#include "executor/spi.h"
}

namespace cdc::store {
namespace {

struct HeaderColumn {
    const char* name;
    Oid type;
};

constexpr std::array<HeaderColumn, header_count> header_columns{{
    {"hdr__operation", CHAROID},
    {"hdr__lsn", INT8OID},
    {"hdr__from_timestamp", TIMESTAMPTZOID},
    {"hdr__inserted_timestamp", TIMESTAMPTZOID},
    {"hdr__was_current_from_timestamp", TIMESTAMPTZOID},
    {"hdr__key_hash", BYTEAOID},
    {"hdr__mask", BYTEAOID},
    {"hdr__user", TEXTOID},
    {"hdr__actor", TEXTOID},
    {"hdr__to_timestamp", TIMESTAMPTZOID},
    {"hdr__was_current_to_timestamp", TIMESTAMPTZOID},
    {"hdr__store", TEXTOID},
    {"hdr__seqval", INT8OID},
    {"hdr__feed_operation", INT4OID},
}};

Headers headers_through(Header last) {
    Headers headers;
    for (int i = 0; i <= static_cast<int>(last); ++i) {
        headers.push_back(static_cast<Header>(i));
    }
    return headers;
}

} // namespace

Headers current_headers() {
    return headers_through(Header::actor);
}

Headers prior_headers() {
    return headers_through(Header::was_current_to);
}

Headers pending_headers() {
    return headers_through(Header::store);
}

Headers log_headers() {
    using enum Header;
    return {operation, key_hash, lsn, sequence, feed_operation, from, to, mask, user, actor};
}

const char* column_name(Header header) {
    return header_columns[static_cast<std::size_t>(header)].name;
}

Oid column_type(Header header) {
    return header_columns[static_cast<std::size_t>(header)].type;
}

bool is_derived(Header header) {
    using enum Header;
    return header == key_hash || header == lsn || header == inserted || header == was_current_from ||
           header == was_current_to;
}

Version Version::copy(const catalog::Instance& instance) const {
    Version result = *this;
    for (std::size_t i = 0; i < header_count; ++i) {
        if (!headers_[i].isnull && (header_columns[i].type == BYTEAOID || header_columns[i].type == TEXTOID)) {
            result.headers_[i].value = datumCopy(headers_[i].value, false, -1);
        }
    }
    result.image = image.copy(instance);
    return result;
}

VersionLayout::VersionLayout(const catalog::Instance& instance, Relation relation, const Headers& headers)
    : has_end_(contains(headers, Header::to)) {
    const auto has_column = [&](const char* name) { return SPI_fnumber(relation->rd_att, name) > 0; };
    if (has_column(offsets_column)) {
        offsets_ = pg::require_column(relation, offsets_column, BYTEAOID);
    }
    for (const Header header : headers) {
        if (offsets_ < 0 || !is_derived(header) || (header != Header::key_hash && has_column(column_name(header)))) {
            headers_.emplace_back(header, pg::require_column(relation, column_name(header), column_type(header)));
        }
    }
    for (const catalog::StoredColumn& column : instance.columns) {
        values_.push_back(pg::require_column(relation, column.name, column.type.type));
    }
}

int VersionLayout::position(Header header) const {
    return std::find_if(headers_.begin(), headers_.end(), [&](const auto& entry) { return entry.first == header; })
        ->second;
}

Version VersionLayout::read(TupleTableSlot* row, const capture::Image& image) const {
    slot_getallattrs(row);
    Version version;
    for (const auto& [header, position] : headers_) {
        version.set(header, {row->tts_values[position], row->tts_isnull[position]});
    }
    if (offsets_ >= 0 && !row->tts_isnull[offsets_]) {
        const std::span<const std::uint8_t> packed = pg::bytes_of(row->tts_values[offsets_]);
        for (std::size_t place = 0; const auto [header, base] : offset_headers) {
            const int64 value = offsets::add(DatumGetInt64(version[base].value), offsets::unpack(packed, place++));
            version.set(header, {Int64GetDatum(value), version[base].isnull});
        }
        if (const NullableDatum actor = version[Header::actor]; !actor.isnull && pg::bytes_of(actor.value).empty()) {
            version.set(Header::actor, {0, true});
        }
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
        image.values[i] = row->tts_values[values_[i]];
        image.nulls[i] = row->tts_isnull[values_[i]];
    }
    version.image = image;
    return version;
}

Datum VersionLayout::pack_offsets(const Version& version) const {
    offsets::Numbers numbers{};
    for (std::size_t place = 0; const auto [header, base] : offset_headers) {
        if (base != Header::to || has_end_) {
            numbers[place] = offsets::between(DatumGetInt64(version[base].value), DatumGetInt64(version[header].value));
        }
        ++place;
    }
    const std::size_t size = offsets::pack(numbers, std::span(packed_).subspan<1>());
    SET_VARSIZE_SHORT(packed_.data(), 1 + size);
    return PointerGetDatum(packed_.data());
}

const pg::NewRow& VersionLayout::write(const pg::NewRow& row, const Version& version) const {
    static const std::array<char, 1> empty = [] {
        std::array<char, 1> value{};
        SET_VARSIZE_SHORT(value.data(), 1);
        return value;
    }();
    for (const auto& [header, position] : headers_) {
        const NullableDatum value = version[header];
        if (offsets_ >= 0 && value.isnull && (header == Header::mask || header == Header::actor)) {
            row.set(position, PointerGetDatum(empty.data()));
        } else if (offsets_ < 0 || !is_derived(header)) {
            row.set(position, value.value, value.isnull);
        }
    }
    if (offsets_ >= 0) {
        row.set(offsets_, pack_offsets(version));
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
        row.set(values_[i], version.image.values[i], version.image.nulls[i]);
    }
    return row;
}

} // namespace cdc::store
