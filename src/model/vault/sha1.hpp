// SHA-1, as FIPS 180-4 defines it. The server's own takes several times as long to set up as to hash a key.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cdc::model {

using Sha1Digest = std::array<std::uint8_t, 20>;

Sha1Digest sha1(std::string_view message);

} // namespace cdc::model
