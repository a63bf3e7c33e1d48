// Expressions that users write over the columns of tables: parsed by the server, kept as text, evaluated row by row.
#pragma once

#include "pg/relation.hpp"
#include "pg/role.hpp"
#include "pg/value.hpp"

namespace cdc::pg {

// What an expression may refer to: a table, and those that are joined to it. Their columns are numbered together.
class Scope {
public:
    struct Table {
        String alias;
        QualifiedName name;
        Vector<Column> columns; // with their positions in the scope
        const char* noun;       // what errors call one of them
    };

    Scope() = default;
    explicit Scope(Vector<Column> columns) { add({}, {}, std::move(columns)); }

    void add(const String& alias, const QualifiedName& name, Vector<Column> columns,
             const char* noun = "captured column");

    const Vector<Table>& tables() const { return tables_; }
    int size() const { return size_; }
    std::size_t table_at(int position) const;
    const Column& column_at(int position) const;

private:
    Vector<Table> tables_;
    int size_ = 0;
};

struct Expression {
    Expr* tree = nullptr;
    String name; // given with AS, or that of a bare column; otherwise empty

    ColumnType type() const;
    std::optional<int> position() const; // of a bare column
    Set<int> positions() const;          // of the columns that it reads

    // As it would be stored in a column of this type. Nothing if it couldn't be.
    std::optional<Expression> assigned_to(const ColumnType& target) const;

    // Without a cast that only changes the name of its type.
    Expression unlabeled() const;
};

struct Equality {
    Expression left;
    Expression right;
    Oid comparison;

    // The same test of other values, which have the types of the unlabeled sides.
    Sql of(const Sql& left_value, const Sql& right_value) const;
};

// Each `a = b` that a condition requires, both ways round.
Vector<Equality> equalities_in(const Expression& condition);

// Reads `expression [AS name]`, without subqueries, aggregates or sets. Names resolve by the present search_path.
Expression parse_expression(const String& source, const Scope& scope);

// The same for a boolean, which takes no name.
Expression parse_condition(const String& source, const Scope& scope);

// The same as these two, but `adjust` may first change each node that the grammar has made.
using NodeVisitor = FunctionRef<void(Node*)>;
Expression parse_adjusted(const String& source, const Scope& scope, bool is_condition, NodeVisitor adjust);

// Reads a clause of the running command, as the grammar made it.
Expression analyze_clause(Node* clause, const Scope& scope);

// Visits each node of an expression, parents first.
void for_each_part(const Expression& expression, NodeVisitor visit);

// Text that means the same to everybody under pin_syntax(). Only the joined tables' columns are qualified.
String deparse(const Expression& expression, const Scope& scope);

// The settings under which deparsed text is written and read.
void pin_syntax(const LocalSettings& settings);

// Deparsed text with a column renamed. `alias` is empty for the first table. It looks nothing up and runs nothing.
String rename_column(const String& deparsed, const String& alias, const String& old_name, const String& new_name);

// Deparsed text with an enum's label renamed, where it is a constant of that type or an element of one.
String rename_label(const String& deparsed, Oid type, const String& old_label, const String& new_label);

// Evaluates expressions as the current user. Preparing one already runs its constant parts.
class Evaluator {
public:
    explicit Evaluator(const Scope& scope);

    // An error unless the expression, which was read from `source`, is immutable.
    static ExprState* prepare(const Expression& expression, const String& source);

    // Moves to a row that has the whole scope, after a reset().
    void load(const Row& row) const;

    void set(int position, NullableDatum value) const {
        context_->ecxt_scantuple->tts_values[position] = value.value;
        context_->ecxt_scantuple->tts_isnull[position] = value.isnull;
    }
    NullableDatum get(int position) const {
        return {context_->ecxt_scantuple->tts_values[position], context_->ecxt_scantuple->tts_isnull[position]};
    }
    NullableDatum evaluate(ExprState* expression) const;
    bool holds(ExprState* condition) const;

    // Ends the life of earlier results.
    void reset() const { ResetExprContext(context_); }

private:
    ExprContext* context_;
};

} // namespace cdc::pg
