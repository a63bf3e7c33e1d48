#include "core/cron.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "core/ascii.hpp"
#include "core/text.hpp"

namespace cdc {
namespace {

constexpr auto month_names = std::to_array<StringView>({"january", "february", "march", "april", "may", "june", "july",
                                                        "august", "september", "october", "november", "december"});
constexpr auto weekday_names =
    std::to_array<StringView>({"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"});
constexpr std::size_t abbreviation_length = 3;
constexpr auto longest_months = std::to_array<std::size_t>({31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31});
constexpr std::size_t second_sunday = 7;

struct Field {
    const char* name;
    Cron::Values Cron::*values;
    std::size_t first;
    std::size_t last;
    std::span<const StringView> names = {}; // of the values from `first` on
};

constexpr auto fields = std::to_array<Field>({
    {"minute", &Cron::minutes, 0, 59},
    {"hour", &Cron::hours, 0, 23},
    {"day of month", &Cron::days, 1, 31},
    {"month", &Cron::months, 1, 12, month_names},
    {"day of week", &Cron::weekdays, 0, second_sunday, weekday_names},
});

constexpr auto shorthands = std::to_array<std::pair<StringView, StringView>>({
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
});

// The text before and after the first separator. There is no second part without a separator.
std::pair<StringView, std::optional<StringView>> split_at(StringView whole, char separator) {
    const std::size_t at = whole.find(separator);
    return {whole.substr(0, at), at == StringView::npos ? std::nullopt : std::optional(whole.substr(at + 1))};
}

Vector<StringView> words_of(StringView rest) {
    Vector<StringView> words;
    for (skip_blanks(rest); !rest.empty(); skip_blanks(rest)) {
        words.emplace_back(rest.begin(), std::ranges::find_if(rest, is_blank));
        rest.remove_prefix(words.back().size());
    }
    return words;
}

std::optional<std::size_t> number_between(StringView digits, std::size_t least, std::size_t most) {
    std::size_t number = 0;
    const char* const end = digits.data() + digits.size();
    const std::from_chars_result read = std::from_chars(digits.data(), end, number);
    const bool is_valid = read.ec == std::errc() && read.ptr == end && number >= least && number <= most;
    return is_valid ? std::optional(number) : std::nullopt;
}

std::optional<std::size_t> value_of(const Field& field, StringView word) {
    const String lower = lower_case(word);
    for (std::size_t i = 0; i < field.names.size(); ++i) {
        if (lower == field.names[i] || lower == field.names[i].substr(0, abbreviation_length)) {
            return field.first + i;
        }
    }
    return number_between(word, field.first, field.last);
}

String bad_value(const Field& field, StringView word) {
    const String numbers = text("\"{}\" is not a number from {} to {}", word, field.first, field.last);
    return field.names.empty()
               ? numbers
               : text("{} or a name such as {}", numbers, field.names[1].substr(0, abbreviation_length));
}

// Adds one item of a list: *, a value or a range, with or without a step. Returns what is wrong with the item.
std::optional<String> add_item(const Field& field, StringView item, Cron::Values& values) {
    const auto [range, step_text] = split_at(item, '/');
    const auto [from_text, to_text] = split_at(range, '-');
    const std::optional<std::size_t> from = range == "*" ? field.first : value_of(field, from_text);
    std::optional<std::size_t> to = range == "*" ? field.last : value_of(field, to_text.value_or(from_text));
    if (!from || !to) {
        return bad_value(field, from ? to_text.value_or(from_text) : from_text);
    }
    if (field.values == &Cron::weekdays && *from > 0 && *to == 0) {
        to = second_sunday;
    }
    if (*from > *to) {
        return text("the range {} runs backwards; write {}-{},{}-{}", range, *from, field.last, field.first, *to);
    }
    const std::size_t longest_step = field.last - field.first + 1;
    const std::optional<std::size_t> step = number_between(step_text.value_or("1"), 1, longest_step);
    if (!step) {
        return text("the step \"{}\" is not a number from 1 to {}", step_text.value_or(""), longest_step);
    }
    if (step_text && !to_text && range != "*") {
        return text("a step needs * or a range before it, as in {}-{}/{}", *from, field.last, *step);
    }
    for (std::size_t value = *from; value <= *to; value += *step) {
        values.set(value);
    }
    return std::nullopt;
}

std::optional<String> add_list(const Field& field, StringView list, Cron::Values& values) {
    for (std::optional<StringView> rest = list; rest;) {
        const auto [item, more] = split_at(*rest, ',');
        if (const std::optional<String> fault = add_item(field, item, values)) {
            return text("in the {} field, {}", field.name, *fault);
        }
        rest = more;
    }
    return std::nullopt;
}

// Every date falls on every day of the week in some year, so only the lengths of the months can rule out all dates.
bool matches_some_date(const Cron& cron) {
    for (std::size_t month = 1; month <= longest_months.size(); ++month) {
        for (std::size_t day = 1; day <= longest_months.at(month - 1); ++day) {
            if (cron.months[month] && (cron.days[day] || cron.matches_either_day)) {
                return true;
            }
        }
    }
    return false;
}

Cron refused(const String& why) {
    Cron cron;
    cron.error = why;
    return cron;
}

Cron parse_fields(StringView expression) {
    const Vector<StringView> words = words_of(expression);
    if (words.size() != fields.size()) {
        return refused(
            text("it needs 5 fields (minute, hour, day of month, month and day of week), and has {}", words.size()));
    }
    Cron cron;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (const std::optional<String> fault = add_list(fields.at(i), words[i], cron.*fields.at(i).values)) {
            return refused(*fault);
        }
    }
    cron.weekdays[0] = cron.weekdays[0] || cron.weekdays[second_sunday];
    cron.weekdays.reset(second_sunday);
    cron.matches_either_day = !words[2].starts_with('*') && !words[4].starts_with('*');
    return matches_some_date(cron) ? cron
                                   : refused("it would never run, since none of its months has such a day of month");
}

} // namespace

Cron parse_cron(StringView expression) {
    const String lower = lower_case(trimmed(expression));
    if (!lower.view().starts_with('@')) {
        return parse_fields(expression);
    }
    Strings known;
    for (const auto& [name, meaning] : shorthands) {
        if (lower == name) {
            return parse_fields(meaning);
        }
        known.emplace_back(name);
    }
    return refused(text("the shorthands are {}", join(known)));
}

} // namespace cdc
