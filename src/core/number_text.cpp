#include "core/number_text.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "core/ascii.hpp"

namespace cdc {
namespace {

using NumberFault = PlainNumber::Fault;

constexpr std::size_t digits_per_group = 3;
constexpr StringView decimal_digits = "0123456789";

// The cent sign is missing on purpose: it changes the unit.
// clang-format off
constexpr auto currency_signs = std::to_array<StringView>({
    "US$", "R$", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₴",
    "₦", "₱", "฿", "₡", "₲", "₵", "₸", "₼", "₾", "₭", "₮", "₿", "¤"});
// clang-format on
constexpr auto number_spaces = std::to_array<StringView>({" ", "\u00A0", "\u2009", "\u202F"});
constexpr auto number_apostrophes = std::to_array<StringView>({"'", "\u2019"});
constexpr auto minus_signs = std::to_array<StringView>({"-", "\u2212"});

bool take_first_of(StringView& text, std::span<const StringView> choices) {
    const auto found =
        std::find_if(choices.begin(), choices.end(), [&](StringView choice) { return text.starts_with(choice); });
    text.remove_prefix(found == choices.end() ? 0 : found->size());
    return found != choices.end();
}

bool take_last_of(StringView& text, std::span<const StringView> choices) {
    const auto found =
        std::find_if(choices.begin(), choices.end(), [&](StringView choice) { return text.ends_with(choice); });
    text.remove_suffix(found == choices.end() ? 0 : found->size());
    return found != choices.end();
}

void trim_spaces(StringView& text) {
    while (take_first_of(text, number_spaces) || take_last_of(text, number_spaces)) {
    }
}

// Removes one currency sign and one sign, in either order, from around a number. Returns whether the number is
// negative.
bool take_signs(StringView& text) {
    bool has_currency = false;
    bool has_sign = false;
    bool is_negative = false;
    for (;;) {
        trim_spaces(text);
        if (!has_currency && (take_first_of(text, currency_signs) || take_last_of(text, currency_signs))) {
            has_currency = true;
        } else if (!has_sign && text.starts_with('(') && text.ends_with(')')) {
            text = text.substr(1, text.size() - 2);
            has_sign = is_negative = true;
        } else if (!has_sign && (take_first_of(text, minus_signs) || take_last_of(text, minus_signs))) {
            has_sign = is_negative = true;
        } else if (!has_sign && take_symbol(text, '+')) {
            has_sign = true;
        } else {
            return is_negative;
        }
    }
}

// Removes the digits and marks at the start of a text, and returns them with each mark as its ASCII character.
String take_mantissa(StringView& text) {
    String mantissa;
    while (!text.empty()) {
        if (is_digit(text.front()) || text.front() == '.' || text.front() == ',') {
            mantissa += text.front();
            text.remove_prefix(1);
        } else if (take_first_of(text, number_spaces)) {
            mantissa += ' ';
        } else if (take_first_of(text, number_apostrophes)) {
            mantissa += '\'';
        } else {
            break;
        }
    }
    return mantissa;
}

bool is_exponent(StringView text) {
    return text.size() > 1 && (text.front() == 'e' || text.front() == 'E') &&
           text.find_first_not_of("+-0123456789", 1) == StringView::npos;
}

// Whether a whole number has a mark before every third digit from its end, and no other mark.
bool is_grouped(StringView whole, char mark) {
    for (std::size_t i = 0; i < whole.size(); ++i) {
        if ((whole.size() - i) % (digits_per_group + 1) == 0 ? whole[i] != mark : !is_digit(whole[i])) {
            return false;
        }
    }
    return whole.size() > digits_per_group && whole.front() != '0' && whole.front() != mark;
}

PlainNumber fault_in_marks(StringView mantissa, const NumberMarks& marks) {
    const StringView whole = mantissa.substr(0, mantissa.find(marks.decimal));
    if (mantissa.find_first_not_of(decimal_digits, whole.size() + 1) != StringView::npos) {
        const bool is_swapped =
            is_grouped(mantissa.substr(0, mantissa.find(marks.decimal == '.' ? ',' : '.')), marks.decimal);
        return {is_swapped ? NumberFault::swapped_marks : NumberFault::no_number, marks.decimal};
    }
    const std::size_t first = whole.find_first_not_of(decimal_digits);
    if (first == StringView::npos || (whole[first] == marks.thousands && is_grouped(whole, marks.thousands))) {
        return {};
    }
    const char mark = whole[first];
    if (mark == marks.thousands) {
        return {NumberFault::misplaced_mark, mark};
    }
    const bool could_be_decimal =
        (mark == '.' || mark == ',') && mantissa.find_first_not_of(decimal_digits, first + 1) == StringView::npos;
    return {could_be_decimal ? NumberFault::unknown_mark : NumberFault::thousands_mark, mark};
}

} // namespace

PlainNumber plain_number(StringView text, const NumberMarks& marks) {
    const bool is_negative = take_signs(text);
    const String mantissa = take_mantissa(text);
    if (std::none_of(mantissa.begin(), mantissa.end(), is_digit) || (!text.empty() && !is_exponent(text))) {
        return {NumberFault::no_number};
    }
    PlainNumber number = fault_in_marks(mantissa, marks);
    number.text = is_negative ? "-" : "";
    for (const char character : mantissa) {
        if (character != marks.thousands) {
            number.text += character == marks.decimal ? '.' : character;
        }
    }
    number.text += text;
    return number;
}

// 1.000 may be a thousand. A spreadsheet writes an exponent when it has dropped the last digits of a long number.
PlainNumber plain_whole_number(StringView text, const NumberMarks& marks) {
    PlainNumber number = plain_number(text, marks);
    const StringView plain = number.text;
    const std::size_t point = plain.find_first_of(".eE");
    if (number.fault != NumberFault::none || point == StringView::npos) {
        return number;
    }
    if (marks.thousands == 0 && is_grouped(plain.substr(plain.starts_with('-') ? 1 : 0), '.')) {
        return {NumberFault::unknown_mark, marks.decimal};
    }
    if (plain[point] != '.' || plain.find_first_not_of('0', point + 1) != StringView::npos) {
        return {NumberFault::not_whole};
    }
    number.text.resize(point);
    return number;
}

String marked_number(StringView plain, const NumberMarks& marks) {
    const std::size_t start = plain.starts_with('-') ? 1 : 0;
    const std::size_t end = std::min(plain.find_first_not_of(decimal_digits, start), plain.size());
    String marked;
    for (std::size_t i = 0; i < plain.size(); ++i) {
        if (marks.thousands != 0 && i > start && i < end && (end - i) % digits_per_group == 0) {
            marked += marks.thousands;
        }
        marked += plain[i] == '.' ? marks.decimal : plain[i];
    }
    return marked;
}

} // namespace cdc
