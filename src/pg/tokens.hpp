// Text cut into tokens by the server's SQL scanner, which knows every kind of string, quoted name and comment.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

// The tokens of `source` as they were written, without the blanks and comments between them. They point into `source`.
// What the scanner refuses becomes a token too, so that whoever parses that part reports the error. A quote or comment
// that is never closed is one token up to the end. Needs a transaction.
Vector<StringView> scan_tokens(StringView source);

} // namespace cdc::pg
