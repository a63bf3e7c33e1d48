// An operator of the algebra: a relation that can be read at any instant, and that tells how it has changed.
//
// The **identity** of a row is the attributes that no other row of the same instant shares. The **changes** of an
// operator are rows with hdr__time, the instant of a change, and hdr__at, the instant at which the row holds: the same
// for a new row, and a microsecond earlier for an old one. An identity that has a change at some instant is **touched**
// then, and every operator keeps two rules:
//
//   - A row whose identity isn't touched at an instant is the same just before it.
//   - A touched identity has its old row among the changes if there is one, and its new row likewise.
//
// So each row of the changes really was in the relation, and no expression meets values that never stood together.
#pragma once

#include "transform/algebra/term.hpp"

namespace cdc::transform::algebra {

class Pass;

// Finding rows by the values of some attributes, and by a range of one more.
struct Search {
    Attributes equal;
    std::optional<Attribute> range = {};
    bool makes_indexes = false;

    Search within(const Attributes& attributes) const;
};

// A search that an operator makes for each change of `cause`.
struct Lookup {
    const Operator* cause;
    const Operator* target;
    Search search;
};

// The search of `target` for the rows that meet some conditions, given all other attributes.
Lookup lookup_by(const Operator* cause, const Operator* target, const Conditions& conditions);

// Lives as long as the current memory context.
class Operator {
public:
    Vector<Operator*> operands;
    Vector<const Subquery*> subqueries; // in its own terms

    Attributes available; // what it can give
    Attributes wanted;    // what it gives
    Attributes identity;
    Attributes not_null;
    Attributes outer; // what it reads of an enclosing query

    bool can_fail = false;
    bool is_flat = true;         // the planner can merge it into a join
    bool has_partitions = false; // a row of it may be computed from many
    bool tells_changes = true;   // if it reads nothing of an enclosing query
    int64 size = 1;
    double input_rows = 0; // about how many the inputs beneath it have

    // Whether it stands by itself, and isn't a part of a subquery that is run for each row.
    bool is_kept() const { return tells_changes && outer.empty(); }

    // Adds to what it gives.
    void require(const Attributes& attributes);

    // A SELECT of the wanted attributes.
    virtual Sql rows_at(const Instant& instant) const = 0;

    // A SELECT of the wanted attributes, hdr__time and hdr__at. Nothing if there surely are none. Pass calls it.
    virtual std::optional<Sql> changes(Pass& pass) const = 0;

    // Whether indexes serve a search of its rows.
    virtual bool serves(const Search& search) const = 0;

    virtual Vector<Lookup> lookups() const { return {}; }

    // Given conditions without which its own rows don't matter, those without which an operand's rows don't.
    virtual Conditions narrow(std::size_t /*operand*/, const Conditions& /*conditions*/) const { return {}; }

    // For cdc_explain: what it is, and how it is kept. The title is empty if there is nothing to say.
    virtual String title() const = 0;
    virtual String maintenance() const = 0;

    // The inputs beneath it, as users know them.
    virtual Strings input_labels() const;

protected:
    explicit Operator(Vector<Operator*> its_operands);
    ~Operator() = default;

    // Notes a term over the operands' attributes.
    void use(const Term* term);
    void use(const Conditions& conditions);

    // What the operands must give besides the wanted attributes that are theirs.
    virtual Attributes needs() const { return {}; }

private:
    Attributes operand_attributes_;
    bool is_required_ = false;
};

// Visits each operator once, operands first. Those of subqueries count as operands.
void for_each_operator(Operator* root, FunctionRef<void(Operator&)> visit);

} // namespace cdc::transform::algebra
