// Giving a column's old values the form that a new type gives them.
#pragma once

#include "pg/expression.hpp"

namespace cdc::pg {

inline bool is_built_in(Oid type) {
    return type < FirstNormalObjectId;
}

// A conversion runs as `role`, under the settings that the session had when it was made. It lives as long as the
// current memory context.
class Conversion {
public:
    // What ALTER COLUMN ... TYPE does to the column at `position`. `using_clause` is as the grammar made it, or null.
    // A clause that is volatile, or that reads what the scope lacks, says nothing about the past and converts no value.
    static Conversion as_altered(const Scope& scope, int position, Node* using_clause, const ColumnType& type,
                                 Oid role);

    // For a column that changed in an unknown way: converts only the values that the new type holds unchanged.
    static Conversion exact(const Column& column, const ColumnType& type, Oid role);

    // Converts no value.
    static Conversion unknown(const Column& column, const ColumnType& type);

    // The converted column, and then the others that the conversion reads.
    const Vector<Column>& inputs() const { return inputs_; }
    const ColumnType& type() const { return type_; }
    bool has_using_clause() const { return has_using_clause_; }

    // Whether each value stays as it is stored.
    bool is_relabeling() const { return is_relabeling_; }

    // The new value, from a row that starts with the inputs. Nothing if the old value has no form in the new type.
    std::optional<NullableDatum> operator()(const Row& row) const;

    // Whether a plain cast of the new value gives the old one.
    bool is_reversible(NullableDatum old_value, NullableDatum new_value) const;

    // Catching an error costs a subtransaction for each value. Without that, a value that fails is the caller's error.
    void catch_errors(bool catches) { catches_errors_ = catches; }

private:
    Conversion(const Column& column, const ColumnType& type, Oid role);

    void prepare(const Expression& value, const Scope& scope);
    void in_context(FunctionRef<void()> body) const;
    std::optional<NullableDatum> evaluate(const Evaluator& evaluator, ExprState* expression, Oid type) const;

    Vector<Column> inputs_;
    ColumnType type_;
    Oid role_;
    Vector<std::pair<const char*, String>> settings_;
    bool needs_context_ = true;
    bool catches_errors_ = true;
    bool has_using_clause_ = false;
    bool is_relabeling_ = false;
    bool is_exact_ = false;
    std::optional<Evaluator> evaluator_;
    ExprState* forward_ = nullptr;
    std::optional<Evaluator> back_evaluator_;
    ExprState* back_ = nullptr; // only between built-in types
};

// A value as another type, by a built-in cast or else through its text. It calls no cast that a user has made.
Expression cast_plainly(const Expression& value, const ColumnType& type);
Sql cast_plainly(const Sql& value, const ColumnType& from, const ColumnType& to);

// The built-in type that stands in for a type which may be dropped: a domain's base type, or text.
ColumnType lasting_type(const ColumnType& type);

// A type that holds the values of both.
ColumnType type_for_both(const ColumnType& a, const ColumnType& b);

} // namespace cdc::pg
