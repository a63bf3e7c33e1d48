// What the system catalogs say of relations, columns and types.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

struct ColumnType {
    Oid type = InvalidOid;
    int32 modifier = -1;
    Oid collation = InvalidOid;

    Sql name() const;        // as in a cast
    Sql declaration() const; // with its COLLATE clause
    ColumnType base() const; // without domains
    friend bool operator==(const ColumnType&, const ColumnType&) = default;
};

struct Column {
    String name;
    ColumnType type;
    int position = 0; // from 0, counting dropped columns
    bool not_null = false;
    bool has_default = false;
    bool is_identity = false;
    bool is_generated = false;
    bool null_is_value = false; // as a part of a key, in which one NULL equals another

    Sql declaration() const { return Sql(Identifier{name}) + " " + type.declaration(); }
};

// Holds a relation open for a scope. The lock lasts until the transaction ends.
class OpenRelation {
public:
    OpenRelation(Oid relation, LOCKMODE lock);
    ~OpenRelation();
    OpenRelation(const OpenRelation&) = delete;
    OpenRelation& operator=(const OpenRelation&) = delete;

    operator Relation() const { return relation_; }
    Relation operator->() const { return relation_; }

private:
    Relation relation_;
};

Vector<Column> columns_of(TupleDesc shape);
Vector<Column> columns_of(Oid relation);
TupleDesc shape_with(const Vector<Column>& columns);
const Column* find_column(const Vector<Column>& columns, StringView name);

// The position of a column that generated code relies on; an error if it is missing or of another base type.
int require_column(Relation relation, StringView name, Oid type);

bool relation_exists(Oid relation);
Oid find_relation(const QualifiedName& name); // InvalidOid if there is none
QualifiedName name_of(Oid relation);
String display_name(Oid relation); // schema.name, quoted where it must be
String display_name(const QualifiedName& name);
Oid owner_of(Oid relation);

// For a relation that isn't locked, and so may be dropped at any moment.
std::optional<QualifiedName> find_name(Oid relation);

// The planner's estimate, over all partitions. 0 for a view.
double estimated_rows(Oid relation);

// These two load no expression, which could call a user's function.
bool is_partial(Relation index);
bool has_expressions(Relation index);

struct PrimaryKey {
    String constraint;
    Strings columns;
};

// Both are empty if the table has none.
PrimaryKey primary_key_of(Oid table);

// A table and all that inherit from it, parents first.
Vector<Oid> tree_of(Oid relation, LOCKMODE lock);

// A partitioned table's leaves, or the relation itself. Locks the whole tree.
Vector<Oid> leaves_of(Oid relation, LOCKMODE lock);

inline void lock_leaves(Oid relation, LOCKMODE lock) {
    leaves_of(relation, lock);
}

// The parts of a dotted name, folded as SQL folds identifiers.
Strings parse_name(const String& name);
String parse_identifier(const String& name);

// `OPERATOR(schema.name)`
Sql operator_name(Oid id);

// That of the equality in a type's B-tree ordering; an error if it has none.
Sql equality_operator(Oid type);

// Refuses a type that has no B-tree ordering, and so can't be part of a key.
inline void require_orderable(Oid type) {
    equality_operator(type);
}

// `left = right` by a column's own equality. Where NULL is a value, it compares arrays of one element, which can be
// hashed, merged and looked up in an index on key_term().
Sql same_value(const Column& column, const Sql& left, const Sql& right);
Sql key_term(const Column& column, const Sql& value);

// `left.a = right.a AND left.b = right.b`, each as same_value() has it.
Sql same_key(const Vector<Column>& key, const Sql& left, const Sql& right);

} // namespace cdc::pg
