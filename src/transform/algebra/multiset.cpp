// The operators that set operations need besides grouping. Each passes its operands' changes on, row by row.
#include "pg/memory.hpp"
#include "transform/algebra/operators.hpp"
#include "transform/algebra/pass.hpp"

namespace cdc::transform::algebra {
namespace {

class UnionAll final : public Operator {
public:
    UnionAll(const Vector<Operator*>& branches, const Attribute& number) : Operator(branches), number_(number) {
        for (const Operator* branch : branches) {
            not_null = not_null & branch->not_null;
        }
        available.insert(number);
        identity.insert(number);
        not_null.insert(number);
        is_flat = false;
    }

    Sql rows_at(const Instant& instant) const override {
        Vector<Sql> branches;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            branches.push_back(padded(i, operands[i]->rows_at(instant), {}));
        }
        return *union_of(branches);
    }

    std::optional<Sql> changes(Pass& pass) const override {
        Vector<Sql> branches;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (const std::optional<Sql> rows = pass.changes(operands[i])) {
                branches.push_back(padded(i, *rows, Sql(", ") + change_times));
            }
        }
        return union_of(branches);
    }

    // A branch that lacks one of the attributes has no row to find.
    bool serves(const Search& search) const override {
        bool are_all_served = true;
        for (const Operator* branch : operands) {
            are_all_served &= !is_within(search.equal - Attributes{number_}, branch->available) ||
                              branch->serves(search.within(branch->available));
        }
        return are_all_served;
    }

    Conditions narrow(std::size_t /*operand*/, const Conditions& conditions) const override { return conditions; }
    String title() const override { return "union"; }
    String maintenance() const override { return "the changes of each part are passed on"; }

private:
    Sql padded(std::size_t branch, const Sql& rows, const Sql& more) const {
        const auto value = [&](const Attribute& attribute) {
            return operands[branch]->available.contains(attribute)
                       ? attribute.name()
                       : (attribute == number_ ? Sql(branch) : "NULL::" + attribute.type.declaration()) + " AS " +
                             attribute.name();
        };
        return sql("SELECT {values}{more} FROM ({rows}) hdr__r",
                   {{"values", join_each(wanted, value)}, {"more", more}, {"rows", rows}});
    }

    Attribute number_;
};

class Repetition final : public Operator {
public:
    Repetition(Operator* operand, const Attribute& times, const Attribute& number)
        : Operator({operand}), times_(times), number_(number) {
        available.insert(number);
        identity.insert(number);
        not_null.insert(number);
    }

    Sql rows_at(const Instant& instant) const override { return copies(operands.front()->rows_at(instant), {}); }

    std::optional<Sql> changes(Pass& pass) const override {
        const std::optional<Sql> rows = pass.changes(operands.front());
        return rows ? std::optional(copies(*rows, change_times)) : std::nullopt;
    }

    bool serves(const Search& search) const override {
        return operands.front()->serves(search.within(operands.front()->available));
    }

    Conditions narrow(std::size_t /*operand*/, const Conditions& conditions) const override { return conditions; }
    String title() const override { return {}; }
    String maintenance() const override { return {}; }

private:
    Attributes needs() const override { return {times_}; }

    Sql copies(const Sql& rows, const Sql& more) const {
        return sql(
            "SELECT {wanted} FROM ({rows}) hdr__r, generate_series(1::bigint, {times}) hdr__n ({number})",
            {{"wanted", names_of(wanted, more)}, {"rows", rows}, {"times", times_.name()}, {"number", number_.name()}});
    }

    Attribute times_;
    Attribute number_;
};

} // namespace

Operator* union_all(const Vector<Operator*>& branches, const Attribute& number) {
    return pg::make<UnionAll>(branches, number);
}

Operator* repeat(Operator* operand, const Attribute& times, const Attribute& number) {
    return pg::make<Repetition>(operand, times, number);
}

} // namespace cdc::transform::algebra
