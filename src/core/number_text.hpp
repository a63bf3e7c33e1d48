// Numbers as files spell them: with a decimal mark, thousands marks and a currency sign. The text is UTF-8.
#pragma once

#include "core/memory.hpp"

namespace cdc {

struct NumberMarks {
    char decimal = '.';
    char thousands = 0; // 0 for none. A blank also stands for the no-break spaces, and an apostrophe for the curly one.
};

// Whether a text has only digits after its sign, and points if those are allowed, so that its type can read it as it
// is.
inline bool is_plain_number(StringView text, bool allows_point) {
    for (const char character : text.substr(text.starts_with('-') ? 1 : 0)) {
        if ((character < '0' || character > '9') && (character != '.' || !allows_point)) {
            return false;
        }
    }
    return true;
}

struct PlainNumber {
    enum class Fault {
        none,
        no_number,      // the text is something else, such as NaN, and is left to its type
        unknown_mark,   // `mark` could be a decimal mark or a thousands mark, and is declared as neither
        thousands_mark, // `mark` can only be a thousands mark, but is not declared as that
        swapped_marks,  // the declared decimal mark stands where only a thousands mark can
        not_whole,      // a whole number is wanted, and this number has a fraction or an exponent
        misplaced_mark  // the thousands marks don't make groups of three digits
    };

    Fault fault = Fault::none;
    char mark = 0;
    String text = {}; // as SQL spells the number, unless there is a fault
};

// A currency sign and a minus sign may stand before or after the number, and parentheses make the number negative.
PlainNumber plain_number(StringView text, const NumberMarks& marks);

// The same for an integer, which may have a fraction of zeros.
PlainNumber plain_whole_number(StringView text, const NumberMarks& marks);

// A number that SQL has printed, with the given marks.
String marked_number(StringView plain, const NumberMarks& marks);

} // namespace cdc
