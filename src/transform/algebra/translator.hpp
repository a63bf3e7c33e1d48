// The translation of an analysed query into operators. Each of the translate_* files has the methods for its clauses.
//
// A column stays a term for as long as it can, as it does for the server's planner, so it is computed only where it is
// used.
#pragma once

#include "transform/algebra/group_builder.hpp"
#include "transform/algebra/tree.hpp"
#include "transform/query/tree.hpp"

namespace cdc::transform::algebra {

using tree::elements;

using Terms = Vector<const Term*>;

struct Table {
    Rows rows;
    Terms columns;
};

// One SELECT that is being translated.
struct Level {
    const Query* query;
    Level* outer;
    Map<int, Terms> columns = {}; // by entry of the range table; the whole row comes first

    // What has been computed of the query's expressions, and what stands for each column once the rows are groups.
    Vector<std::pair<const Node*, const Term*>> results = {};
    std::optional<Map<const Term*, const Term*>> grouped = {};

    const Terms* subquery_columns = nullptr; // while the test of an IN, ANY or ALL is translated

    const Term* result_of(const Node* node) const;
};

[[noreturn]] void refuse_construct(const char* construct);

class Translator {
public:
    Translator(const ResolvedQuery& query, bool is_careful) : query_(query), builder_(is_careful) {}

    Tree translate();

private:
    // translate_query.cpp
    Table table_of(const Query* query, Level* outer);
    Table set_operation(Node* node, Level& level);
    void make_distinct(Table& table, const char* title);
    void limit(Rows& rows, Level& level);

    // translate_from.cpp
    Rows from(Node* clause, Level& level);
    void add_joined(Node* clause, Level& level, Vector<Rows>& parts, Conditions& all);
    Rows outer_join(const JoinExpr* join, Level& level);
    Rows nullable_side(Node* clause, Level& level);
    Table entry_table(const RangeTblEntry* entry, Level& level);
    Table values_table(const Vector<Terms>& rows, const Vector<pg::ColumnType>& types);
    void name_columns(int index, const Terms& columns, Level& level) const;

    // translate_groups.cpp
    void group(Rows& rows, Level& level);
    const Term* aggregate(const Aggref* call, GroupBuilder& groups, Level& level, Level& over_groups);
    void windows(Rows& rows, Level& level);
    void distinct_on(Rows& rows, Level& level);
    void add_window(Rows& rows, Window definition);
    Vector<Attribute> partition_by(const List* clauses, Projection& projection, Level& level);
    Phrase order_by(const List* clauses, Projection& projection, Level& level);

    // translate_expression.cpp
    const Term* term(void* expression, Level& level);
    const Term* column(const Var* reference, Level& level);
    const Term* sublink(const SubLink* link, Level& level, bool is_condition);
    const Term* quantified(const SubLink* link, const Table& table, Level& level, bool is_condition);
    Conditions conditions(Node* expression, Level& level);

    // A grouping within an expression is computed for one row at a time, so it has no running totals.
    Vector<Grouping*>* running() { return is_in_expression_ ? nullptr : &running_; }

    const ResolvedQuery& query_;
    Builder builder_;
    Vector<Grouping*> running_;
    bool is_in_expression_ = false;
    bool has_whole_rows_ = false;
};

} // namespace cdc::transform::algebra
