// Names as users write them. A cube's names come from SQL and from data, so a name may be an identifier or plain text.
#pragma once

#include "pg/server.hpp"

namespace cdc::cube {

// The position of the name that equals `written`, or else of the name that SQL would read `written` as.
std::optional<std::size_t> find_name(const Strings& names, StringView written);

// Takes an identifier, folded or unquoted, and the blanks around it from the front of text. Empty if there is none.
String take_identifier(StringView& rest);

} // namespace cdc::cube
