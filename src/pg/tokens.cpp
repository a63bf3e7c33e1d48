#include "pg/tokens.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "parser/scanner.h"
}

namespace cdc::pg {
namespace {

// One pass of the server's scanner, which can't go on after an error.
class ScannerPass {
public:
    explicit ScannerPass(StringView source)
        : source_(source), scanner_(scanner_init(String(source).c_str(), &state_, &ScanKeywords, ScanKeywordTokens)) {
        state_.escape_string_warning = false;
    }

    void add_tokens(Vector<StringView>& tokens) {
        for (core_YYSTYPE value; core_yylex(&value, &start_, scanner_) != 0;) {
            tokens.push_back(last_token());
        }
    }

    // The scanner puts a zero byte after the token that it has read or refused, in its own copy of the text.
    StringView last_token() const {
        return source_.substr(start_, std::max<std::size_t>(std::strlen(state_.scanbuf + start_), 1));
    }

private:
    StringView source_;
    core_yy_extra_type state_{};
    core_yyscan_t scanner_;
    YYLTYPE start_ = 0;
};

} // namespace

Vector<StringView> scan_tokens(StringView source) {
    Vector<StringView> tokens;
    while (!source.empty()) {
        CHECK_FOR_INTERRUPTS();
        auto* pass = make<ScannerPass>(source);
        ErrorData* error = nullptr;
        // The notice that a long name is truncated is left to whoever parses the name.
        with_value(client_min_messages, ERROR, [&] { error = attempt([&] { pass->add_tokens(tokens); }); });
        if (error == nullptr) {
            break;
        }
        if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INSUFFICIENT_RESOURCES) {
            ReThrowError(error);
        }
        const StringView refused = pass->last_token();
        tokens.push_back(refused);
        source.remove_prefix(refused.data() + refused.size() - source.data());
    }
    return tokens;
}

} // namespace cdc::pg
