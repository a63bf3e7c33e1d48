#include "cube/definition/identifiers.hpp"

#include "core/ascii.hpp"

extern "C" {
#include "parser/scansup.h"
}

namespace cdc::cube {
namespace {

String take_quoted(StringView& rest) {
    String name;
    for (std::size_t i = 1; i < rest.size(); ++i) {
        if (rest[i] == '"' && (++i == rest.size() || rest[i] != '"')) {
            rest.remove_prefix(i);
            return name;
        }
        name += rest[i];
    }
    return {};
}

String take_bare(StringView& rest) {
    const auto continues = [](char character) { return is_name_character(character) || character == '$'; };
    const auto length = static_cast<int>(std::find_if_not(rest.begin(), rest.end(), continues) - rest.begin());
    String name = downcase_identifier(rest.data(), length, false, true);
    rest.remove_prefix(length);
    return name;
}

} // namespace

std::optional<std::size_t> find_name(const Strings& names, StringView written) {
    auto found = std::find(names.begin(), names.end(), written);
    if (found == names.end()) {
        const String identifier = take_identifier(written);
        found = written.empty() ? std::find(names.begin(), names.end(), identifier) : found;
    }
    return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

String take_identifier(StringView& rest) {
    skip_blanks(rest);
    String name = rest.starts_with('"') ? take_quoted(rest) : take_bare(rest);
    skip_blanks(rest);
    return name;
}

} // namespace cdc::cube
