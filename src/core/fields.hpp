// Checks on the text of a delimited file. COPY splits the fields; these checks find what COPY or a type would misread.
#pragma once

#include "core/memory.hpp"

namespace cdc {

// What a header is compared by: its text without blanks, underscores, hyphens and apostrophes, so that `Order Date` is
// `order_date`.
String header_key(StringView lower_case_header);

// The characters that divide a record into fields. Within quotes, `escape` goes before a quote that is part of the
// value.
struct Dialect {
    char delimiter = ',';
    char quote = '"';
    char escape = '"';
};

// Whether a line holds nothing but empty fields.
bool is_empty_row(StringView line, const Dialect& dialect);

// What the quotes of a record amount to. COPY would drop a stray quote, and might join lines.
struct Quoting {
    enum class State {
        none,  // the record has no quote
        sound, // every quote stands around a field, or is escaped
        open,  // the last field lacks its closing quote
        stray  // a quote stands within a field instead of around it
    };

    State state = State::none;
    std::size_t field = 0; // where the open or stray field starts
    std::size_t stop = 0;  // where the first character is that doesn't fit
};
Quoting quoting_of(StringView record, const Dialect& dialect);

// How many line ends a text has. A line ends in LF, CR or both.
std::size_t count_line_ends(StringView text);

// How many lines of a text are not empty rows.
std::size_t count_filled_lines(StringView text, const Dialect& dialect);

// The usual delimiter, other than `delimiter`, that a line holds most often; 0 if it holds none.
char other_delimiter(StringView line, char delimiter);

// The extension of a path, in lower case, if it promises something other than delimited text; otherwise empty.
String foreign_extension(StringView path);

// Whether a spreadsheet would run this text as a formula. Signed numbers and telephone numbers don't count.
bool looks_like_formula(StringView value);

} // namespace cdc
