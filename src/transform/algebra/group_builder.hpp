// Putting a grouping together, with what its aggregates need in order to be kept as running totals.
#pragma once

#include "transform/algebra/builder.hpp"
#include "transform/algebra/grouping.hpp"

namespace cdc::transform::algebra {

// Each aggregate is given as a term over the rows, and is returned as a term over the groups.
class GroupBuilder {
public:
    GroupBuilder(Builder& builder, Rows& rows, const Vector<const Term*>& key, const char* title);

    // The attribute that holds a term for the call of an aggregate.
    const Term* argument(const Term* term) { return term_of(arguments_.add(term)); }

    const Term* count_all() const { return term_of(groups_.aggregates.front().result); }
    const Term* count(const Term* value);
    const Term* sum(const Term* value); // of integers or numerics
    const Term* average(const Term* value);

    // Their calls read what argument() has given.
    const Term* extreme(const Term* call, const Term* its_argument, Oid precedes);
    const Term* other(const Term* call);

    // The parts of the key, as attributes that are equal to them, and as the values to be shown.
    const Vector<const Term*>& key_attributes() const { return key_attributes_; }
    const Vector<const Term*>& key_values() const { return key_values_; }

    // Makes the rows those of the groups. A grouping that gets running totals is added to `running`, unless that is
    // null.
    void finish(Vector<Grouping*>* running);

private:
    std::size_t add(Aggregate aggregate);
    const Term* result(std::size_t index) const { return term_of(groups_.aggregates[index].result); }
    std::size_t count_of(const Attribute& value);
    std::size_t outermost(const Term* value, bool is_greatest);
    const Term* shown_value(const Attribute& part);

    Builder& builder_;
    Rows& rows_;
    Projection arguments_;
    Projection derived_; // from those
    Groups groups_;
    Map<Attribute, const Term*> scales_;
    Vector<const Term*> key_attributes_;
    Vector<const Term*> key_values_;
};

} // namespace cdc::transform::algebra
