#include "store/events/event_id.hpp"

#include <charconv>

#include "pg/error.hpp"

namespace cdc::store::events {
namespace {

struct Field {
    std::size_t digits;
    int64 largest;
};

// In the order of EventPlace.
constexpr std::array<Field, 5> fields{
    {{19, last_lsn - 1}, {3, last_round}, {10, PG_INT32_MAX}, {10, PG_INT32_MAX}, {1, 1}}};
constexpr std::size_t id_length = 43;

using Numbers = std::array<int64, fields.size()>;

std::optional<Numbers> numbers_in(StringView id) {
    if (id.size() != id_length || id.find_first_not_of("0123456789") != StringView::npos) {
        return std::nullopt;
    }
    Numbers numbers{};
    for (std::size_t i = 0; i < fields.size(); id.remove_prefix(fields[i++].digits)) {
        if (std::from_chars(id.data(), id.data() + fields[i].digits, numbers[i]).ec != std::errc() ||
            numbers[i] > fields[i].largest) {
            return std::nullopt;
        }
    }
    return numbers;
}

} // namespace

pg::Value event_id(const EventPlace& place) {
    const Numbers numbers{place.lsn, place.round, place.sequence, place.source, place.half};
    std::array<char, id_length> id{};
    id.fill('0');
    std::size_t end = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        end += fields[i].digits;
        std::size_t digit = end;
        for (int64 rest = numbers[i]; rest > 0; rest /= 10) {
            id[--digit] = static_cast<char>('0' + (rest % 10));
        }
    }
    return StringView(id.data(), id.size());
}

EventPlace parse_event_id(StringView id) {
    const std::optional<Numbers> numbers = numbers_in(id);
    if (!numbers) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not an event_id", id),
                 {.hint = text("Pass the {} digits that cdc_read returned, as text.", id_length)});
    }
    const auto small = [&](std::size_t i) { return static_cast<int32>((*numbers)[i]); };
    return {numbers->front(), small(1), small(2), small(3), small(4)};
}

} // namespace cdc::store::events
