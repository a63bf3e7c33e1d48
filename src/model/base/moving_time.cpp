#include "model/base/moving_time.hpp"

namespace cdc::model {

bool reads_clock(Oid type) {
    check_stack_depth();
    type = getBaseType(type);
    Vector<Oid> parts{get_element_type(type), get_range_subtype(type), get_multirange_range(type)};
    if (const Oid relation = get_typ_typrelid(type); relation != InvalidOid) {
        for (const pg::Column& field : pg::columns_of(relation)) {
            parts.push_back(field.type.type);
        }
    }
    return contains(std::array<Oid, 5>{DATEOID, TIMEOID, TIMETZOID, TIMESTAMPOID, TIMESTAMPTZOID}, type) ||
           std::ranges::any_of(parts, [](Oid part) { return part != InvalidOid && reads_clock(part); });
}

bool names_moving_time(StringView value) {
    constexpr std::array<StringView, 4> words{"now", "today", "tomorrow", "yesterday"};
    const auto is_letter = [](char each) { return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z'); };
    for (const char* start = value.begin(); (start = std::find_if(start, value.end(), is_letter)) != value.end();) {
        const char* end = std::find_if_not(start, value.end(), is_letter);
        if (std::ranges::any_of(words, [&](StringView word) {
                return std::ssize(word) == end - start && pg_strncasecmp(word.data(), start, word.size()) == 0;
            })) {
            return true;
        }
        start = end;
    }
    return false;
}

} // namespace cdc::model
