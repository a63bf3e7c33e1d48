// A transform's query as a tree of operators.
#pragma once

#include "transform/algebra/grouping.hpp"
#include "transform/query/query.hpp"

namespace cdc::transform::algebra {

struct Tree {
    Operator* root;
    Vector<Attribute> columns;
    Vector<Attribute> key; // equal to the key's columns
    std::optional<Attribute> failure;
    Vector<Grouping*> running; // those with running totals, each after those beneath it
};

// Both ways of builder.hpp give the same running totals. Refuses a construct that has no operator, by its name.
Tree translate(const ResolvedQuery& query, bool is_careful);

} // namespace cdc::transform::algebra
