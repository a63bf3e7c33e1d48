// A SELECT as a whole, and set operations.
#include "pg/compat_query.hpp"
#include "pg/error.hpp"
#include "transform/algebra/deparse.hpp"
#include "transform/algebra/translator.hpp"

extern "C" {
#include "parser/analyze.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
}

namespace cdc::transform::algebra {
namespace {

// The query as a subquery, after a WITH query that has the columns of each input.
Query* analysed(const ResolvedQuery& query) {
    Vector<Sql> inputs;
    for (const Input* input : query.inputs) {
        const auto empty = [](const pg::Column& column) {
            return "NULL::" + column.type.declaration() + " AS " + Identifier{column.name};
        };
        inputs.push_back(sql("{name} AS (SELECT {columns})", {{"name", Identifier{query.input_name(inputs.size())}},
                                                              {"columns", join_each(input->columns, empty)}}));
    }
    const Sql statement = (inputs.empty() ? Sql() : "WITH " + join(inputs)) + " SELECT FROM (" + query.text + ") q";
    return parse_analyze_fixedparams(elements<RawStmt>(raw_parser(statement.c_str(), RAW_PARSE_DEFAULT)).front(),
                                     statement.c_str(), nullptr, 0, nullptr);
}

bool finds_whole_row(Node* node, void* /*context*/) {
    if (node == nullptr || IsA(node, RangeTblEntry)) {
        return false;
    }
    if (IsA(node, Var)) {
        return reinterpret_cast<Var*>(node)->varattno == InvalidAttrNumber;
    }
    return IsA(node, Query) ? pg::compat::walk_query(reinterpret_cast<Query*>(node), finds_whole_row, nullptr)
                            : pg::compat::walk_expression(node, finds_whole_row, nullptr);
}

bool is_null_constant(const Node* node) {
    return node == nullptr || (IsA(node, Const) && reinterpret_cast<const Const*>(node)->constisnull);
}

bool is_zero(Node* node) {
    const auto* constant = reinterpret_cast<const Const*>(strip_implicit_coercions(node));
    return IsA(constant, Const) && constant->constbyval && !constant->constisnull && constant->constvalue == 0;
}

bool has_limit(const Query* query) {
    return !is_null_constant(query->limitCount) ||
           !(is_null_constant(query->limitOffset) || is_zero(query->limitOffset));
}

void require_operators_for(const Query* query) {
    for (const auto& [is_used, construct] : {std::pair{query->hasRecursive, "WITH RECURSIVE"},
                                             {query->groupingSets != NIL, "GROUPING SETS, ROLLUP or CUBE"},
                                             {query->hasTargetSRFs, "a set-returning function"}}) {
        if (is_used) {
            refuse_construct(construct);
        }
    }
}

int leftmost_entry(const Node* operation) {
    while (IsA(operation, SetOperationStmt)) {
        operation = reinterpret_cast<const SetOperationStmt*>(operation)->larg;
    }
    return reinterpret_cast<const RangeTblRef*>(operation)->rtindex;
}

} // namespace

void refuse_construct(const char* construct) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("a query with {} cannot be kept at each commit", construct),
             {.hint = "A transform with every => '1 hour', or another interval, can have such a query."});
}

Tree translate(const ResolvedQuery& query, bool is_careful) {
    return Translator(query, is_careful).translate();
}

Tree Translator::translate() {
    Query* whole = analysed(query_);
    has_whole_rows_ = finds_whole_row(reinterpret_cast<Node*>(whole), nullptr);
    Level inputs{whole, nullptr};
    Table result = table_of(rt_fetch(1, whole->rtable)->subquery, &inputs);
    Projection projection(builder_, result.rows);
    Vector<Attribute> columns;
    for (const Term* value : result.columns) {
        columns.push_back(projection.add(value));
    }
    projection.finish();
    Tree tree{result.rows.source, columns, {}, result.rows.failure, running_};
    for (const int part : query_.key) {
        const Term* equal = result.columns[part]->equal_attribute;
        tree.key.push_back(equal != nullptr ? *equal->attribute : columns[part]);
    }
    tree.root->require(set_of(columns) | set_of(tree.key) | (tree.failure ? Attributes{*tree.failure} : Attributes()));
    return tree;
}

Table Translator::table_of(const Query* query, Level* outer) {
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    require_operators_for(query);
    Level level{pg::compat::with_group_expressions(query), outer};
    query = level.query;
    Table table{};
    if (query->setOperations != nullptr) {
        const Table combined = set_operation(query->setOperations, level);
        name_columns(leftmost_entry(query->setOperations), combined.columns, level);
        table.rows = combined.rows;
    } else {
        table.rows = from(reinterpret_cast<Node*>(query->jointree), level);
    }
    if (query->hasAggs || query->groupClause != NIL || query->havingQual != nullptr) {
        group(table.rows, level);
    }
    if (query->hasWindowFuncs) {
        windows(table.rows, level);
    }
    if (query->hasDistinctOn) {
        distinct_on(table.rows, level);
    }
    Vector<TargetEntry*> targets;
    for (TargetEntry* target : elements<TargetEntry>(query->targetList)) {
        if (!target->resjunk) {
            targets.push_back(target);
            table.columns.push_back(term(target->expr, level));
        }
    }
    if (query->distinctClause != NIL && !query->hasDistinctOn) {
        make_distinct(table, "DISTINCT");
    }
    for (std::size_t i = 0; i < targets.size(); ++i) {
        level.results.emplace_back(reinterpret_cast<Node*>(targets[i]->expr), table.columns[i]);
    }
    if (has_limit(query) || (is_in_expression_ && query->sortClause != NIL)) {
        limit(table.rows, level);
    }
    return table;
}

void Translator::make_distinct(Table& table, const char* title) {
    GroupBuilder groups(builder_, table.rows, table.columns, title);
    table.columns = groups.key_values();
    groups.finish(running());
}

void Translator::limit(Rows& rows, Level& level) {
    const Query* query = level.query;
    if (!is_in_expression_) {
        refuse_construct(is_null_constant(query->limitCount) ? "OFFSET" : "LIMIT");
    }
    Projection projection(builder_, rows);
    Phrase clauses = order_by(query->sortClause, projection, level);
    projection.finish();
    if (query->limitOffset != nullptr) {
        clauses << " OFFSET " << term(query->limitOffset, level);
    }
    if (query->limitCount != nullptr) {
        clauses << " FETCH FIRST (" << term(query->limitCount, level)
                << (query->limitOption == LIMIT_OPTION_WITH_TIES ? Sql(") ROWS WITH TIES") : Sql(") ROWS ONLY"));
    }
    rows.source = ordered(rows.source, clauses.as({}));
}

// INTERSECT and EXCEPT count how often each side has a row.
Table Translator::set_operation(Node* node, Level& level) {
    check_stack_depth();
    if (IsA(node, RangeTblRef)) {
        return table_of(rt_fetch(reinterpret_cast<RangeTblRef*>(node)->rtindex, level.query->rtable)->subquery, &level);
    }
    const auto* operation = reinterpret_cast<SetOperationStmt*>(node);
    std::array sides{set_operation(operation->larg, level), set_operation(operation->rarg, level)};
    Table table{};
    for (int i = 0; i < list_length(operation->colTypes); ++i) {
        const pg::ColumnType type{list_nth_oid(operation->colTypes, i), list_nth_int(operation->colTypmods, i),
                                  list_nth_oid(operation->colCollations, i)};
        table.columns.push_back(term_of(builder_.attribute(type, sides[0].columns[i]->label(), builder_.is_careful)));
    }
    for (Table& side : sides) {
        Projection projection(builder_, side.rows);
        for (std::size_t i = 0; i < table.columns.size(); ++i) {
            const Term* value = side.columns[i];
            if (const pg::ColumnType& type = table.columns[i]->type; value->type.type != type.type) {
                Term* converted = (Phrase() << value << "::" << pg::ColumnType{type.type}.name()).as(type);
                converted->can_fail = true;
                value = converted;
            }
            projection.add_as(*table.columns[i]->attribute, value);
        }
        projection.finish();
    }
    const Attribute number = builder_.attribute({INT4OID}, "side");
    table.rows = builder_.unite({sides[0].rows, sides[1].rows}, number);
    if (operation->op == SETOP_UNION) {
        if (!operation->all) {
            make_distinct(table, "UNION of");
        }
        return table;
    }
    const bool intersects = operation->op == SETOP_INTERSECT;
    GroupBuilder groups(builder_, table.rows, table.columns, intersects ? "INTERSECT of" : "EXCEPT of");
    const Term* right = groups.count((Phrase() << "nullif(" << number << ", 0)").as({INT4OID}));
    const Term* left = (Phrase() << groups.count_all() << " - " << right).as({INT8OID});
    table.columns = groups.key_values();
    groups.finish(running());
    Phrase times;
    if (intersects) {
        times << "least(" << left << ", " << right << ")";
    } else if (operation->all) {
        times << left << " - " << right;
    } else {
        times << "(" << right << " = 0)::int";
    }
    Term* remains = (Phrase() << times.as({INT8OID}) << " > 0").as_boolean();
    remains->own_label = intersects ? "that both sides have a row" : "that the second side doesn't remove a row";
    builder_.filter(table.rows, {{remains}});
    if (operation->all) {
        Projection projection(builder_, table.rows);
        const Attribute copies =
            projection.add((Phrase() << "greatest(" << times.as({INT8OID}) << ", 1)").as({INT8OID}));
        projection.finish();
        table.rows.source = repeat(table.rows.source, copies, builder_.attribute({INT8OID}, "copy"));
    }
    return table;
}

} // namespace cdc::transform::algebra
