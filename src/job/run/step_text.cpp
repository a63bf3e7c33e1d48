#include "core/steps.hpp"

#include <algorithm>

#include "core/ascii.hpp"

namespace cdc {
namespace {

constexpr std::size_t nowhere = StringView::npos;

// Takes a word off the front, whatever its case, with the blanks after it.
bool take(StringView& text, StringView word) {
    if (lower_case(text.substr(0, word.size())) != word) {
        return false;
    }
    text = trimmed(text.substr(word.size()));
    return true;
}

std::size_t after(StringView text, StringView closing, std::size_t from) {
    const std::size_t found = text.find(closing, from);
    return found == nowhere ? nowhere : found + closing.size();
}

std::size_t after_escape_string(StringView text, std::size_t at) {
    for (at += 2; at < text.size(); ++at) {
        if (text[at] == '\\' || text.substr(at, 2) == "''") {
            ++at;
        } else if (text[at] == '\'') {
            return at + 1;
        }
    }
    return nowhere;
}

std::size_t after_block_comment(StringView text, std::size_t at) {
    for (int depth = 0; at < text.size();) {
        const StringView pair = text.substr(at, 2);
        depth += pair == "/*" ? 1 : pair == "*/" ? -1 : 0;
        at += pair == "/*" || pair == "*/" ? 2 : 1;
        if (depth == 0) {
            return at;
        }
    }
    return nowhere;
}

// The end of the SQL string, comment, word or single character that starts at `at`.
std::size_t after_token(StringView text, std::size_t at) {
    const StringView rest = text.substr(at);
    if (rest.starts_with("E'") || rest.starts_with("e'")) {
        return after_escape_string(text, at);
    }
    if (rest.starts_with('\'') || rest.starts_with('"')) {
        return after(text, rest.substr(0, 1), at + 1);
    }
    if (rest.starts_with("--")) {
        return after(text, "\n", at);
    }
    if (rest.starts_with("/*")) {
        return after_block_comment(text, at);
    }
    if (is_name_character(rest.front())) {
        const auto continues = [](char character) { return is_name_character(character) || character == '$'; };
        return std::find_if_not(rest.begin(), rest.end(), continues) - text.begin();
    }
    if (rest.starts_with('$')) {
        const std::size_t tag = std::find_if_not(rest.begin() + 1, rest.end(), is_name_character) - rest.begin();
        if (rest.substr(tag).starts_with('$')) {
            return after(text, rest.substr(0, tag + 1), at + tag + 1);
        }
    }
    return at + 1;
}

std::size_t closing_parenthesis(StringView text) {
    int depth = 1;
    for (std::size_t at = 0; at < text.size(); at = after_token(text, at)) {
        depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
        if (depth == 0) {
            return at;
        }
    }
    return nowhere;
}

std::optional<StepText> parse_loop(StringView rest) {
    const std::size_t end = take(rest, "(") ? closing_parenthesis(rest) : nowhere;
    if (end == nowhere || end == 0) {
        return std::nullopt;
    }
    StringView body = trimmed(rest.substr(end + 1));
    if (!take(body, ":") || body.empty()) {
        return std::nullopt;
    }
    return StepText{StepText::Kind::loop, trimmed(rest.substr(0, end)), body};
}

} // namespace

std::optional<StepText> parse_step(StringView step) {
    step = trimmed(step);
    if (StringView rest = step; take(rest, "sql") && take(rest, ":")) {
        return rest.empty() ? std::nullopt : std::optional(StepText{StepText::Kind::script, rest, {}});
    }
    if (StringView rest = step; take(rest, "for") && take(rest, "each") && rest.find_first_of("(:") != nowhere) {
        return parse_loop(rest);
    }
    return step.empty() ? std::nullopt : std::optional(StepText{StepText::Kind::name, step, {}});
}

} // namespace cdc
