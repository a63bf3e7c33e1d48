#include "core/clauses.hpp"

#include "core/ascii.hpp"

namespace cdc {
namespace {

class ClauseReader {
public:
    explicit ClauseReader(StringView text) : rest_(text) {}

    // What comes before the first of `stops` that is outside quotes and brackets, without blanks around it.
    String until(StringView stops) {
        skip_blanks(rest_);
        std::size_t end = 0;
        char quote = 0;
        for (int depth = 0; end < rest_.size(); ++end) {
            const char next = rest_[end];
            if (quote != 0 || next == '"' || next == '\'') {
                quote = quote == 0 ? next : (next == quote ? '\0' : quote);
            } else if (depth == 0 && stops.find(next) != StringView::npos) {
                break;
            } else {
                depth += static_cast<int>(next == '(' || next == '[') - static_cast<int>(next == ')' || next == ']');
            }
        }
        const StringView taken = rest_.substr(0, end);
        rest_.remove_prefix(end);
        return trimmed(taken);
    }

    String name() { return until(" \t\r\n("); }

    bool take(char symbol) { return take_symbol(rest_, symbol); }

    // `word` is in lower case.
    bool take(StringView word) {
        ClauseReader ahead = *this;
        const bool is_next = lower_case(ahead.name()) == word;
        rest_ = is_next ? ahead.rest_ : rest_;
        return is_next;
    }

    StringView rest() {
        skip_blanks(rest_);
        return rest_;
    }

private:
    StringView rest_;
};

} // namespace

std::optional<ReferenceClause> parse_reference(StringView written) {
    ClauseReader reader(written);
    ReferenceClause clause{reader.name(), {}, {}};
    if (reader.take('(')) {
        do {
            clause.columns.push_back(reader.until(",)"));
        } while (reader.take(','));
        if (!reader.take(')') || contains(clause.columns, "")) {
            return std::nullopt;
        }
    }
    const bool has_role = reader.take("as");
    clause.role = has_role ? reader.name() : String();
    if (clause.model.empty() || (has_role && clause.role.empty()) || !reader.rest().empty()) {
        return std::nullopt;
    }
    return clause;
}

std::optional<LookupClause> parse_lookup(StringView written) {
    ClauseReader reader(written);
    LookupClause clause{reader.name(), {}, {}};
    if (!reader.take("on")) {
        reader.take("as");
        clause.alias = reader.name();
        if (!reader.take("on")) {
            return std::nullopt;
        }
    }
    clause.condition = reader.rest();
    return clause.table.empty() || clause.condition.empty() ? std::nullopt : std::optional(clause);
}

} // namespace cdc
