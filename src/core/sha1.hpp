// SHA-1 of a short text. Views hash a key for each row, and the server's function takes longer to set up than to hash.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cdc {

using Sha1 = std::array<std::uint8_t, 20>;

Sha1 sha1(std::string_view message);

} // namespace cdc
