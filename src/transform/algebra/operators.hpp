// The operators of which a query is made. operator.hpp has the rules that they keep.
#pragma once

#include "transform/algebra/operator.hpp"
#include "transform/query/input.hpp"

namespace cdc::transform::algebra {

struct Computed {
    Attribute attribute;
    const Term* term;
};

// An input's rows, with an attribute for each of its columns.
Operator* scan(const Input* input, const Vector<Attribute>& attributes);

// Rows that never change. `number` tells them apart.
Operator* constants(const Vector<Attribute>& attributes, const Vector<Vector<const Term*>>& rows,
                    const Attribute& number);

// The rows that meet some conditions, with more attributes. Only this operator's terms may have subqueries.
Operator* select(Operator* operand, const Conditions& conditions, const Vector<Computed>& computed);

Operator* inner_join(Operator* left, Operator* right, const Conditions& conditions);
Operator* left_join(Operator* left, Operator* right, const Conditions& conditions);

// The rows of all branches, with NULL for the attributes that a branch lacks. `number` is the branch's.
Operator* union_all(const Vector<Operator*>& branches, const Attribute& number);

// Each row as often as `times` says. `number` counts the copies.
Operator* repeat(Operator* operand, const Attribute& times, const Attribute& number);

// The calls of window functions that share an OVER clause. Their terms lack that clause.
struct Window {
    Vector<Attribute> partition;
    const Term* order_and_frame;
    Vector<Computed> calls;
    const char* title;
    const Term* order_of_peers = nullptr; // an ORDER BY that goes on from the window's own
    bool keeps_first_rows = false;        // the next step drops all but one row of each partition
};

Operator* window(Operator* operand, const Window& definition);

// The rows in an order, or some of them. It can't tell its changes, so it serves only within an expression.
Operator* ordered(Operator* operand, const Term* clauses);

} // namespace cdc::transform::algebra
