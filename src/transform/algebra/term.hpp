// The attributes of the algebra's operators, and the expressions over them.
//
// Each attribute has a name of its own within the whole query, so a term means the same wherever its attributes are in
// scope. Attributes and terms live as long as the current memory context.
#pragma once

#include "pg/relation.hpp"

extern "C" {
#include "catalog/pg_collation.h"
}

namespace cdc::transform::algebra {

class Operator;
struct Term;

struct Attribute {
    int id = 0;
    pg::ColumnType type;
    const char* label = "";   // what cdc_explain calls it
    bool is_doubtful = false; // it means nothing in a row for which an expression has failed

    String column_name() const { return text("hdr__c{}", id); }
    Sql name() const { return Sql::trusted(column_name()); }

    friend bool operator<(const Attribute& a, const Attribute& b) { return a.id < b.id; }
    friend bool operator==(const Attribute& a, const Attribute& b) { return a.id == b.id; }
};

using Attributes = Set<Attribute>;

Attributes operator|(Attributes a, const Attributes& b);
Attributes operator&(const Attributes& a, const Attributes& b);
Attributes operator-(const Attributes& a, const Attributes& b);

inline bool is_within(const Attributes& part, const Attributes& whole) {
    return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

template <class Range>
Attributes set_of(const Range& attributes) {
    return {attributes.begin(), attributes.end()};
}

// The names of some attributes and then `more`, as a list that may be empty.
Sql names_of(const Attributes& attributes, const Sql& more = {});

// The labels of some attributes, as a list.
String labels_of(const Vector<Attribute>& attributes);

// When a relation is read.
struct Instant {
    Sql time;
    const Vector<Oid>* totals = nullptr; // the tables of running totals; invalid unless they stand at that time
    const Map<const Term*, Sql>* known = nullptr; // what stands in place of some terms
};

// One of the conditions that a row must meet.
struct Condition {
    const Term* test;

    // Set if the test is a comparison of a B-tree ordering, which tells no equal values apart.
    const Term* left = nullptr;
    const Term* right = nullptr;
    Oid comparison = InvalidOid;
    bool is_equality = false;

    const Term* null_value = nullptr; // set if the test is whether this is NULL
};

using Conditions = Vector<Condition>;

// A query within an expression.
struct Subquery {
    Operator* rows;
    std::optional<Attribute> output = {}; // EXISTS needs none
};

struct Term {
    pg::ColumnType type;

    // A term is the SELECT of a subquery, the failure of another term, or texts with a part between each two.
    const Subquery* subquery = nullptr;
    const Term* failure_of = nullptr;
    Vector<Sql> texts = {};
    Vector<const Term*> parts = {};

    // Set for an attribute, and for one under another name of its type. Only the former has no parts.
    std::optional<Attribute> attribute = {};

    // An attribute that is always equal to the term, if not alike, and that an index may serve.
    const Term* equal_attribute = nullptr;

    const char* own_label = nullptr; // where its text is not what the user wrote
    Attributes reads = {};
    Vector<const Subquery*> subqueries = {};
    bool can_fail = false;
    int64 size = 1;

    bool is_attribute() const { return attribute && parts.empty(); }
    bool is_constant() const { return reads.empty() && subqueries.empty(); }
    bool is_doubtful() const { return std::ranges::any_of(reads, &Attribute::is_doubtful); }

    Sql at(const Instant& instant) const;
    String label() const;
};

// Puts a term together: (Phrase() << "lower(" << name << ")").as({TEXTOID}).
class Phrase {
public:
    Phrase& operator<<(const Sql& text);
    Phrase& operator<<(const Term* part);
    Phrase& operator<<(const Attribute& attribute);
    Phrase& list(const Vector<const Term*>& parts, const Sql& separator = ", ");

    Term* as(const pg::ColumnType& type) const;
    Term* as_boolean() const { return as({BOOLOID}); }

private:
    Vector<Sql> texts_ = Vector<Sql>(1);
    Vector<const Term*> parts_;
};

inline constexpr pg::ColumnType text_type{TEXTOID, -1, DEFAULT_COLLATION_OID};

const Term* term_of(const Attribute& attribute);
const Term* term_of(const Subquery& subquery);

// The message of the error that a term raises, or NULL.
const Term* failure_of(const Term* term);

Condition compare(const Term* left, Oid comparison, const Term* right);

// Whether an operator belongs to a B-tree ordering.
bool is_comparison(Oid id);

Attributes reads_of(const Conditions& conditions);
Sql all_of(const Conditions& conditions, const Instant& instant);
String label_of(const Conditions& conditions);

// `a IS NULL`, which a composite value with NULLs in it doesn't meet.
Sql is_null(const Sql& value);

} // namespace cdc::transform::algebra
