// Checks on the text of a delimited file. COPY splits the fields; these checks find what COPY or a type would misread.
#pragma once

#include "core/memory.hpp"

namespace cdc {

// What a header is compared by: its text without blanks, underscores, hyphens and apostrophes, so that `Order Date` is
// `order_date`.
String header_key(StringView lower_case_header);

// Whether a line holds nothing but empty fields.
bool is_empty_row(StringView line, char delimiter, char quote);

// Whether a quote stands within a field instead of around it. COPY would drop the quote, and might join lines.
bool has_stray_quote(StringView line, char delimiter, char quote);

// The usual delimiter, other than `delimiter`, that a line holds most often; 0 if it holds none.
char other_delimiter(StringView line, char delimiter);

// Whether a date means the same in every country: its year has four digits, and comes first or goes with a month's
// name.
bool is_unambiguous_date(StringView value);

// A date and the time of day that follows it, which is empty unless it has a colon.
struct DateAndTime {
    StringView date;
    StringView time;
};
DateAndTime split_off_time(StringView value);

// Whether a spreadsheet would run this text as a formula. Signed numbers and telephone numbers don't count.
bool looks_like_formula(StringView value);

} // namespace cdc
