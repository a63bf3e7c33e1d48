// Putting operators together, in one of two ways.
//
// A **plain** tree raises the error of an expression that fails. A **careful** tree is slower, and is used only after
// such an error: each expression that can fail is first tried alone, and a row for which it does fail goes on with the
// message in an attribute, its **failure**. It passes every condition that it can't be tested on, and spreads to the
// rows that are made from it, so that it reaches the keys of the result that depend on it and no others.
#pragma once

#include "transform/algebra/operators.hpp"

namespace cdc::transform::algebra {

struct Rows {
    Operator* source;
    std::optional<Attribute> failure = {};
};

class Builder {
public:
    explicit Builder(bool care) : is_careful(care) {}

    bool is_careful;

    Attribute attribute(const pg::ColumnType& type, const String& label, bool is_doubtful = false);

    void filter(Rows& rows, const Conditions& conditions);

    // `type` is JOIN_INNER, JOIN_LEFT or JOIN_FULL.
    Rows join(const Rows& left, Rows right, const Conditions& conditions, JoinType type);

    // An inner join of them all, in an order in which a condition ties each to those before it.
    Rows join_all(Vector<Rows> parts, Conditions conditions);

    // `number` is that of a row's branch.
    Rows unite(const Vector<Rows>& branches, const Attribute& number);

private:
    friend class Projection;

    bool is_risky(const Condition& condition) const;
    Rows with_failures(Operator* source, const Vector<const Term*>& failures);
    Rows match(Rows left, Rows right, const Conditions& conditions, JoinType type);
    Rows without_match(Rows rows, const Rows& others, const Conditions& conditions);

    int last_id_ = 0;
};

// Gives terms attributes of their own.
class Projection {
public:
    Projection(Builder& builder, Rows& rows) : builder_(builder), rows_(rows) {}

    Attribute add(const Term* term);
    void add_as(const Attribute& attribute, const Term* term);

    // Makes the rows those that have the attributes.
    void finish();

private:
    Builder& builder_;
    Rows& rows_;
    Map<const Term*, Attribute> attributes_;
    Vector<Computed> computed_;
    Vector<const Term*> failures_;
};

// EXISTS over the rows of an operator that meet some conditions.
const Term* exists(Operator* source, const Conditions& conditions = {});

} // namespace cdc::transform::algebra
