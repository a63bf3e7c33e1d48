#include "job/run/step_text.hpp"

#include "core/ascii.hpp"
#include "pg/tokens.hpp"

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

// Where the parenthesis closes that was opened just before `text`.
std::size_t closing_parenthesis(StringView text) {
    int depth = 1;
    for (const StringView token : pg::scan_tokens(text)) {
        depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
        if (depth == 0) {
            return token.data() - text.data();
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
