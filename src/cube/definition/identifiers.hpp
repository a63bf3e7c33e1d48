// Names as users write them. Those of a cube come from SQL and from data, so both spellings are taken.
#pragma once

#include "pg/server.hpp"

namespace cdc::cube {

// The name that text is exactly, or else the one that SQL would read it as.
std::optional<std::size_t> find_name(const Strings& names, StringView written);

// Takes an identifier, folded or unquoted, and the blanks around it from the front of text. Empty if there is none.
String take_identifier(StringView& rest);

} // namespace cdc::cube
