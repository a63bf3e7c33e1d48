// Letters, digits and blanks as ASCII has them, whatever the locale.
#pragma once

#include "core/memory.hpp"

namespace cdc {

inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}
inline bool is_letter(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}
inline bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}
// Whether a byte can stand in an SQL name without quotes. Bytes beyond ASCII all can.
inline bool is_name_character(char character) {
    return is_letter(character) || is_digit(character) || character == '_' || (character & 0x80) != 0;
}

StringView trimmed(StringView text);
String lower_case(StringView text);

// These functions remove a prefix from `rest`. A symbol may follow blanks, which stay if the symbol isn't there.
void skip_blanks(StringView& rest);
bool take_symbol(StringView& rest, char symbol);

} // namespace cdc
