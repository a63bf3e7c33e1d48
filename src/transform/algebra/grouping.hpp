// GROUP BY and its aggregates. DISTINCT and the set operations are made of it too.
#pragma once

#include "transform/algebra/operators.hpp"

namespace cdc::transform::algebra {

struct Aggregate {
    // How its value follows a change of one row. A group with any `other` aggregate is computed again.
    enum class Kind { other, count, sum, extreme };

    Attribute result;
    const Term* call;
    Kind kind = Kind::other;
    std::optional<Attribute> argument = {}; // it passes over NULLs; a count of all rows has none

    std::size_t count = 0; // of a sum: the aggregate that counts its argument

    // An extreme's operator, which is true if its left value is further out, and an aggregate for a number of rows
    // that surely have the extreme value.
    Oid precedes = InvalidOid;
    const Term* least_ties = nullptr;
};

struct Groups {
    Vector<Attribute> key;
    Vector<Aggregate> aggregates; // the first is the count of all rows
    const char* title = "";

    // In a careful tree: the failure of a row, and that of its group.
    std::optional<Computed> failure = {};
    std::optional<Attribute> row_failure = {};

    std::optional<std::size_t> totals = {}; // the number of its table of running totals

    bool can_run() const {
        return std::ranges::none_of(aggregates,
                                    [](const Aggregate& each) { return each.kind == Aggregate::Kind::other; });
    }
};

class Grouping final : public Operator {
public:
    Grouping(Operator* its_operand, Groups its_groups);

    Operator* const operand;
    const Groups groups;

    // A SELECT of `values` for each group of some rows; `times` are grouped by too.
    Sql aggregate(const Sql& rows, const Vector<Sql>& values, const Sql& times = {}) const;

    Sql rows_at(const Instant& instant) const override;
    std::optional<Sql> changes(Pass& pass) const override;
    bool serves(const Search& search) const override;
    Vector<Lookup> lookups() const override;
    Conditions narrow(std::size_t /*operand*/, const Conditions& conditions) const override { return conditions; }
    String title() const override;
    String maintenance() const override;

private:
    Attributes needs() const override;
    Vector<Sql> wanted_values(const Instant& instant) const;
    bool has_extremes() const;
};

} // namespace cdc::transform::algebra
