// What can be proved of a query's rows from its inputs' keys: which values tell them apart, and which are never NULL.
#pragma once

#include "transform/query/input.hpp"
#include "transform/query/tree.hpp"

namespace cdc::transform {

// Two NULLs count as the same value.
class Keys {
public:
    explicit Keys(const Vector<const Input*>& inputs) : inputs_(inputs) {}

    // Whether no two rows agree in some expressions: those that FROM and WHERE give, those that grouping leaves of
    // them, and those of the result.
    bool identify_joined_rows(const tree::Level& level, const tree::Nodes& values);
    bool identify_groups(const tree::Level& level, const tree::Nodes& values);
    bool identify_result(const tree::Level& level, const tree::Nodes& values);

    // Positions among the result's columns. Nothing if none are known to tell its rows apart.
    std::optional<Vector<int>> default_key(Query* query);

    bool is_never_null(const tree::Level& level, Node* value) const;

private:
    class Deduction;

    bool identify_entry(const tree::Level& level, const RangeTblEntry& entry, const Set<int>& positions);
    bool identify_set(const tree::Level& level, Node* operation, const Set<int>& positions);
    bool column_is_never_null(const tree::Level& level, const RangeTblEntry& entry, int position) const;

    const Vector<const Input*>& inputs_;
    Map<std::pair<const Query*, Set<int>>, bool> answers_;
};

// As few of some values as still pass a test, which all of them do. Earlier ones are preferred.
tree::Nodes fewest_of(tree::Nodes values, FunctionRef<bool(const tree::Nodes&)> suffice);

} // namespace cdc::transform
