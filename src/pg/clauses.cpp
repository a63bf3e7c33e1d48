#include "pg/clauses.hpp"

#include "core/ascii.hpp"
#include "pg/tokens.hpp"

namespace cdc {
namespace {

int nesting_change(StringView token) {
    return static_cast<int>(token == "(" || token == "[") - static_cast<int>(token == ")" || token == "]");
}

class ClauseReader {
public:
    explicit ClauseReader(StringView source) : source_(source), tokens_(pg::scan_tokens(source)) {}

    // An item of a list in parentheses.
    String item() {
        return take_until([&](std::size_t /*first*/) { return tokens_[next_] == "," || tokens_[next_] == ")"; });
    }

    // A name, with its schema if it has one: the tokens up to a blank or a parenthesis.
    String name() {
        return take_until([&](std::size_t first) {
            return tokens_[next_] == "(" || (next_ > first && tokens_[next_ - 1].end() != tokens_[next_].begin());
        });
    }

    bool take(char symbol) {
        const bool is_next = !at_end() && tokens_[next_] == StringView(&symbol, 1);
        next_ += is_next ? 1 : 0;
        return is_next;
    }

    // `word` is in lower case.
    bool take(StringView word) {
        const std::size_t before = next_;
        const bool is_next = lower_case(name()) == word;
        next_ = is_next ? next_ : before;
        return is_next;
    }

    // The name in `AS OF name`. Empty if that is not next, as where "of" is an alias.
    String as_of() {
        const std::size_t before = next_;
        String time = take("as") && take("of") && !take("on") ? name() : String();
        next_ = time.empty() ? before : next_;
        return time;
    }

    bool at_end() const { return next_ == tokens_.size(); }
    StringView rest() const { return at_end() ? StringView() : StringView(tokens_[next_].begin(), source_.end()); }

private:
    // The text up to the first token outside parentheses and brackets for which `stops` holds. `stops` is given the
    // index of the first token taken.
    String take_until(FunctionRef<bool(std::size_t)> stops) {
        const std::size_t first = next_;
        for (int depth = 0; !at_end() && (depth != 0 || !stops(first)); ++next_) {
            depth += nesting_change(tokens_[next_]);
        }
        return next_ == first ? StringView() : StringView(tokens_[first].begin(), tokens_[next_ - 1].end());
    }

    StringView source_;
    Vector<StringView> tokens_;
    std::size_t next_ = 0;
};

} // namespace

std::optional<ReferenceClause> parse_reference(StringView written) {
    ClauseReader reader(written);
    ReferenceClause clause{reader.name(), {}, {}};
    if (reader.take('(')) {
        do {
            clause.columns.push_back(reader.item());
        } while (reader.take(','));
        if (!reader.take(')') || contains(clause.columns, "")) {
            return std::nullopt;
        }
    }
    const bool has_role = reader.take("as");
    clause.role = has_role ? reader.name() : String();
    if (clause.model.empty() || (has_role && clause.role.empty()) || !reader.at_end()) {
        return std::nullopt;
    }
    return clause;
}

std::optional<LookupClause> parse_lookup(StringView written) {
    ClauseReader reader(written);
    LookupClause clause{reader.name(), {}, {}};
    clause.as_of = reader.as_of();
    if (!reader.take("on")) {
        reader.take("as");
        clause.alias = reader.name();
        clause.as_of = clause.as_of.empty() ? reader.as_of() : clause.as_of;
        if (!reader.take("on")) {
            return std::nullopt;
        }
    }
    clause.condition = reader.rest();
    return clause.table.empty() || clause.condition.empty() ? std::nullopt : std::optional(clause);
}

} // namespace cdc
