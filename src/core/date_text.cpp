#include "core/date_text.hpp"

#include <algorithm>
#include <array>

#include "core/ascii.hpp"

namespace cdc {
namespace {

std::size_t leading_digits(StringView text) {
    return std::find_if_not(text.begin(), text.end(), is_digit) - text.begin();
}

bool has_full_year(StringView text) {
    for (std::size_t digits = 0; !text.empty(); text.remove_prefix(std::max<std::size_t>(digits, 1))) {
        digits = leading_digits(text);
        if (digits == 4) {
            return true;
        }
    }
    return false;
}

// In `shape`, a 0 stands for any digit.
bool starts_with_shape(StringView text, StringView shape) {
    return text.size() >= shape.size() &&
           std::equal(shape.begin(), shape.end(), text.begin(),
                      [](char wanted, char given) { return wanted == '0' ? is_digit(given) : wanted == given; });
}

// Removes a pattern's start up to and including its next year, month or day in digits, and returns that part, such as
// "mm". Returns nothing after the last one. The pattern is in lower case.
StringView take_numeric_part(StringView& pattern) {
    constexpr std::array<StringView, 7> words{"month", "mon", "day", "dy", "fm", "tm", "rm"};
    while (!pattern.empty() && !pattern.starts_with("hh")) {
        const char first = pattern.front();
        const auto* word =
            std::find_if(words.begin(), words.end(), [&](StringView name) { return pattern.starts_with(name); });
        if (word != words.end()) {
            pattern.remove_prefix(word->size());
        } else if (first == '"') {
            pattern.remove_prefix(std::min(pattern.find('"', 1), pattern.size() - 1) + 1);
        } else {
            const StringView part = pattern.substr(0, pattern.find_first_not_of(first));
            pattern.remove_prefix(part.size());
            if (first == 'y' || part == "mm" || part.starts_with("dd")) {
                return part;
            }
        }
    }
    return {};
}

} // namespace

bool is_unambiguous_date(StringView value) {
    if (const std::size_t digits = leading_digits(value); digits == 4 || digits == 8 || is_iso_date(value)) {
        return true;
    }
    constexpr std::array months{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
    const String lower = lower_case(value);
    const auto is_named = [&](const char* month) { return lower.view().find(month) != StringView::npos; };
    return lower == "infinity" || lower == "-infinity" ||
           (has_full_year(value) && std::any_of(months.begin(), months.end(), is_named));
}

DateAndTime split_off_time(StringView value) {
    const std::size_t colon = value.find(':');
    const std::size_t gap = colon == StringView::npos ? colon : value.find_last_of(" T", colon);
    if (gap == StringView::npos) {
        return {value, {}};
    }
    const StringView date = trimmed(value.substr(0, gap));
    return {date.substr(0, date.size() - (date.ends_with(',') ? 1 : 0)), value.substr(gap + 1)};
}

bool is_iso_date(StringView value) {
    const std::size_t year = leading_digits(value);
    constexpr StringView month_and_day = "-00-00";
    if (year < 4 || !starts_with_shape(value.substr(year), month_and_day)) {
        return false;
    }
    const StringView rest = value.substr(year + month_and_day.size());
    return rest.empty() || rest == " BC" || starts_with_shape(rest, "T00:00") || starts_with_shape(rest, " 00:00");
}

bool is_year_day_month(StringView pattern) {
    const String lower = lower_case(pattern);
    StringView rest = lower;
    return take_numeric_part(rest).starts_with('y') && take_numeric_part(rest) == "dd";
}

// A part takes all the digits that stand together, unless the pattern has the next part right behind it.
const char* zero_part_of(StringView date, StringView pattern) {
    const String lower = lower_case(pattern);
    StringView rest = lower;
    for (StringView part; !(part = take_numeric_part(rest)).empty();) {
        date.remove_prefix(std::find_if(date.begin(), date.end(), is_digit) - date.begin());
        const bool is_packed = !rest.empty() && is_letter(rest.front());
        const StringView digits = date.substr(0, std::min(leading_digits(date), is_packed ? part.size() : date.size()));
        if (part.front() != 'y' && !digits.empty() && digits.find_first_not_of('0') == StringView::npos) {
            return part == "mm" ? "month" : "day";
        }
        date.remove_prefix(digits.size());
    }
    return nullptr;
}

} // namespace cdc
