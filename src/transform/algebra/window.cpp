// The operators whose rows depend on an order among other rows.
#include "pg/memory.hpp"
#include "transform/algebra/operators.hpp"
#include "transform/algebra/partitions.hpp"

namespace cdc::transform::algebra {
namespace {

class WindowCalls final : public Operator {
public:
    WindowCalls(Operator* operand, const Window& definition)
        : Operator({operand}), operand_(operand), window_(definition) {
        use(definition.order_and_frame);
        if (definition.order_of_peers != nullptr) {
            use(definition.order_of_peers);
        }
        for (const auto& [attribute, call] : definition.calls) {
            use(call);
            available.insert(attribute);
        }
        is_flat = false;
        has_partitions = true;
    }

    Sql rows_at(const Instant& instant) const override { return over(operand_->rows_at(instant), instant, {}); }

    std::optional<Sql> changes(Pass& pass) const override {
        const std::optional<Sql> rows = touched_partitions(pass, operand_, window_.partition);
        if (!rows) {
            return std::nullopt;
        }
        const Sql computed = over(*rows, pass.instant(), change_times);
        return window_.keeps_first_rows ? computed : without_unchanged(computed, *this);
    }

    bool serves(const Search& search) const override {
        return operand_->serves(search.within(set_of(window_.partition)));
    }

    Vector<Lookup> lookups() const override { return {{operand_, operand_, {set_of(window_.partition)}}}; }

    String title() const override {
        return text("{} over {}", window_.title, window_.partition.empty() ? "all rows" : labels_of(window_.partition));
    }

    String maintenance() const override {
        return window_.partition.empty() ? "all rows are computed again at each change"
                                         : "a changed partition is computed again, so large ones are expensive";
    }

private:
    Attributes needs() const override {
        Attributes needed = set_of(window_.partition) | window_.order_and_frame->reads;
        needed = window_.order_of_peers != nullptr ? needed | window_.order_of_peers->reads : needed;
        for (const auto& [attribute, call] : window_.calls) {
            needed = wanted.contains(attribute) ? needed | call->reads : needed;
        }
        return needed;
    }

    Sql over(const Sql& rows, const Instant& instant, const Sql& times) const {
        const Sql names = names_of(set_of(window_.partition), times);
        const Sql partition = names.empty() ? names : "PARTITION BY " + names;
        const auto value_of = [&](const Term* call) {
            return window_.order_of_peers == nullptr
                       ? call->at(instant) + " OVER w"
                       : sql("CASE WHEN row_number() OVER ({partition} {order}) > 0 THEN {call} OVER w END",
                             {{"partition", partition},
                              {"order", window_.order_of_peers->at(instant)},
                              {"call", call->at(instant)}});
        };
        Vector<Sql> values;
        for (const Attribute& attribute : wanted) {
            const auto found = std::ranges::find(window_.calls, attribute, &Computed::attribute);
            values.push_back(found == window_.calls.end() ? attribute.name()
                                                          : value_of(found->term) + " AS " + attribute.name());
        }
        if (!times.empty()) {
            values.push_back(times);
        }
        return sql("SELECT {values} FROM ({rows}) hdr__r WINDOW w AS ({partition} {order_and_frame})",
                   {{"values", join(values)},
                    {"rows", rows},
                    {"partition", partition},
                    {"order_and_frame", window_.order_and_frame->at(instant)}});
    }

    Operator* operand_;
    Window window_;
};

class Ordered final : public Operator {
public:
    Ordered(Operator* operand, const Term* clauses) : Operator({operand}), clauses_(clauses) {
        use(clauses);
        is_flat = tells_changes = false;
    }

    Sql rows_at(const Instant& instant) const override {
        return sql("SELECT {wanted} FROM ({rows}) hdr__r {clauses}", {{"wanted", names_of(wanted)},
                                                                      {"rows", operands.front()->rows_at(instant)},
                                                                      {"clauses", clauses_->at(instant)}});
    }

    std::optional<Sql> changes(Pass& /*pass*/) const override { pg_unreachable(); }
    bool serves(const Search& /*search*/) const override { return false; }
    String title() const override { return {}; }
    String maintenance() const override { return {}; }

private:
    Attributes needs() const override { return clauses_->reads; }

    const Term* clauses_;
};

} // namespace

Operator* window(Operator* operand, const Window& definition) {
    return pg::make<WindowCalls>(operand, definition);
}

Operator* ordered(Operator* operand, const Term* clauses) {
    return pg::make<Ordered>(operand, clauses);
}

} // namespace cdc::transform::algebra
