#include "pg/expression.hpp"

#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/error_position.hpp"
#include "pg/query.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "parser/scansup.h"
#include "utils/ruleutils.h"
}

namespace cdc::pg {
namespace {

bool visit_tree(Node* node, void* visitor) {
    if (node == nullptr) {
        return false;
    }
    guard([&] { (*static_cast<NodeVisitor*>(visitor))(node); });
    return compat::walk_raw_tree(node, visit_tree, visitor);
}

void for_each_node(Node* tree, NodeVisitor visit) {
    visit_tree(tree, &visit);
}

bool visit_part(Node* node, void* visitor) {
    if (node == nullptr) {
        return false;
    }
    guard([&] { (*static_cast<NodeVisitor*>(visitor))(node); });
    return compat::walk_expression(node, visit_part, visitor);
}

// This mode of the grammar takes what may follow the word SELECT, short of a second query.
ResTarget* parse_target(const String& source) {
    const List* statements = raw_parser(source.c_str(), RAW_PARSE_PLPGSQL_EXPR);
    const auto* select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
    if (list_length(select->targetList) != 1 || select->distinctClause != NIL || select->fromClause != NIL ||
        select->whereClause != nullptr || select->groupClause != NIL || select->havingClause != nullptr ||
        select->windowClause != NIL || select->sortClause != NIL || select->limitCount != nullptr ||
        select->limitOffset != nullptr || select->lockingClause != NIL) {
        fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a single expression", source));
    }
    return linitial_node(ResTarget, select->targetList);
}

[[noreturn]] void refuse(const String& source, const char* part) {
    fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("expression \"{}\" must not hold {}", source, part),
         {.detail = "Its value must follow from one row alone."});
}

Strings names_in(const ColumnRef* reference) {
    Strings names;
    for (int i = 0; i < list_length(reference->fields); ++i) {
        const void* field = list_nth(reference->fields, i);
        names.emplace_back(IsA(field, A_Star) ? "*" : static_cast<const ::String*>(field)->sval);
    }
    return names;
}

// The syntactic numbers are for deparse(), which sees the tables apart.
Node* variable(const Scope& scope, const Column& column) {
    const auto [type, modifier, collation] = column.type;
    Var* result = makeVar(1, static_cast<AttrNumber>(column.position + 1), type, modifier, collation, 0);
    const std::size_t table = scope.table_at(column.position);
    result->varnosyn = table + 1;
    result->varattnosyn = static_cast<AttrNumber>(column.position - scope.tables()[table].columns.front().position + 1);
    return reinterpret_cast<Node*>(result);
}

// A bare name is the first table's if it has it.
const Column* find_in(const Scope& scope, const Strings& names) {
    const Column* found = nullptr;
    for (const Scope::Table& table : scope.tables()) {
        const bool is_meant = names.size() == 1 || (names.size() == 2 && names.front() == table.alias);
        const Column* column = is_meant ? find_column(table.columns, names.back()) : nullptr;
        if (column != nullptr && &table == scope.tables().data()) {
            return column;
        }
        if (column != nullptr && found != nullptr) {
            fail(ERRCODE_AMBIGUOUS_COLUMN, text("more than one lookup has a column \"{}\"", names.back()),
                 {.hint = text("Qualify it, as in {}.",
                               quote_qualified_identifier(table.alias.c_str(), names.back().c_str()))});
        }
        found = column != nullptr ? column : found;
    }
    return found;
}

Node* resolve_column(const Scope& scope, const Strings& names) {
    if (const Column* column = find_in(scope, names)) {
        return variable(scope, *column);
    }
    const auto named = std::find_if(scope.tables().begin(), scope.tables().end(), [&](const Scope::Table& table) {
        return names.size() == 2 && names.front() == table.alias;
    });
    const bool is_named = named != scope.tables().end();
    const Scope::Table& table = is_named ? *named : scope.tables().front();
    Strings known;
    for (const Column& other : table.columns) {
        known.emplace_back(quote_identifier(other.name.c_str()));
    }
    fail(ERRCODE_UNDEFINED_COLUMN,
         text("{} has no {} \"{}\"", table.name.display(), table.noun, is_named ? names.back() : join(names, ".")),
         {.hint = text("Its {}s are {}.", table.noun, join(known))});
}

// A list of columns may name one that is called like a keyword, such as user or order.
const Column* bare_column(const String& source, const Scope& scope) {
    const auto in_word = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
    if (source.empty() || !std::all_of(source.begin(), source.end(), in_word) || std::isdigit(source.front()) != 0) {
        return nullptr;
    }
    return find_in(scope, {downcase_identifier(source.c_str(), static_cast<int>(source.size()), false, true)});
}

Node* analyze(ParseState* state, Node* raw, const String& source) {
    for_each_node(raw, [&](Node* node) {
        if (IsA(node, SubLink)) {
            refuse(source, "a subquery");
        }
    });
    Node* tree = transformExpr(state, raw, EXPR_KIND_SELECT_TARGET);
    if (state->p_hasAggs || state->p_hasWindowFuncs) {
        refuse(source, "an aggregate or window function");
    }
    if (state->p_hasTargetSRFs) {
        refuse(source, "a set-returning function");
    }
    return tree;
}

ParseState* parse_state_for(const Scope& scope) {
    ParseState* state = make_parsestate(nullptr);
    state->p_ref_hook_state = const_cast<Scope*>(&scope);
    state->p_pre_columnref_hook = [](ParseState* parse_state, ColumnRef* reference) {
        return guard(
            [&] { return resolve_column(*static_cast<Scope*>(parse_state->p_ref_hook_state), names_in(reference)); });
    };
    return state;
}

Expression parse(const String& source, const Scope& scope, bool is_condition, NodeVisitor adjust) {
    const ErrorsPointInto errors(source);
    Expression result;
    ParseState* state = parse_state_for(scope);
    state->p_sourcetext = source.c_str();
    Node* tree = nullptr;
    if (const Column* column = bare_column(source, scope)) {
        tree = variable(scope, *column);
    } else {
        const ResTarget* target = parse_target(source);
        if (is_condition && target->name != nullptr) {
            fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a single condition", source));
        }
        result.name = target->name == nullptr ? "" : target->name;
        for_each_node(target->val, adjust);
        tree = analyze(state, target->val, source);
    }
    if (result.name.empty() && IsA(tree, Var)) {
        result.name = scope.column_at(castNode(Var, tree)->varattno - 1).name;
    }
    if (is_condition) {
        tree = coerce_to_boolean(state, tree, "condition");
    } else if (exprType(tree) == UNKNOWNOID) {
        tree = coerce_to_specific_type(state, tree, TEXTOID, "expression");
    }
    assign_expr_collations(state, tree);
    free_parsestate(state);
    result.tree = reinterpret_cast<Expr*>(tree);
    return result;
}

void add_equalities(Expr* condition, Vector<Equality>& equalities) {
    if (is_andclause(condition)) {
        const List* parts = castNode(BoolExpr, condition)->args;
        for (int i = 0; i < list_length(parts); ++i) {
            add_equalities(static_cast<Expr*>(list_nth(parts, i)), equalities);
        }
    } else if (const auto* test = reinterpret_cast<OpExpr*>(condition);
               IsA(condition, OpExpr) && list_length(test->args) == 2 &&
               op_mergejoinable(test->opno, exprType(get_leftop(test))) && get_commutator(test->opno) != InvalidOid) {
        const Expression left{static_cast<Expr*>(linitial(test->args)), {}};
        const Expression right{static_cast<Expr*>(lsecond(test->args)), {}};
        equalities.push_back({left, right, test->opno});
        equalities.push_back({right, left, get_commutator(test->opno)});
    }
}

// The text of a constant of an enum, or of an array of it, with a label renamed.
String with_label(const char* constant, bool is_array, const String& old_label, const String& new_label) {
    if (!is_array) {
        return old_label == constant ? new_label : String(constant);
    }
    return query("SELECT array_replace($1::text[], $2, $3)::text", {constant, old_label, new_label})
        .front()
        .get<String>(0);
}

} // namespace

void Scope::add(const String& alias, const QualifiedName& name, Vector<Column> columns, const char* noun) {
    for (Column& column : columns) {
        column.position = size_++;
    }
    tables_.push_back({alias, name, std::move(columns), noun});
}

std::size_t Scope::table_at(int position) const {
    std::size_t table = 0;
    while (position > tables_.at(table).columns.back().position) {
        ++table;
    }
    return table;
}

const Column& Scope::column_at(int position) const {
    const Vector<Column>& columns = tables_[table_at(position)].columns;
    return columns[position - columns.front().position];
}

Set<int> Expression::positions() const {
    Set<int> read;
    const List* variables = pull_var_clause(reinterpret_cast<Node*>(tree), 0);
    for (int i = 0; i < list_length(variables); ++i) {
        read.insert(list_nth_node(Var, variables, i)->varattno - 1);
    }
    return read;
}

std::optional<Expression> Expression::assigned_to(const ColumnType& target) const {
    Node* converted = coerce_to_target_type(nullptr, reinterpret_cast<Node*>(tree), type().type, target.type,
                                            target.modifier, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
    if (converted == nullptr) {
        return std::nullopt;
    }
    assign_expr_collations(nullptr, converted);
    return Expression{reinterpret_cast<Expr*>(converted), name};
}

Expression Expression::unlabeled() const {
    return IsA(tree, RelabelType) ? Expression{castNode(RelabelType, tree)->arg, name}.unlabeled() : *this;
}

Sql Equality::of(const Sql& left_value, const Sql& right_value) const {
    return sql("{left}::{left_type} {equals} {right}::{right_type}",
               {{"left", left_value},
                {"left_type", ColumnType{left.type().type}.name()},
                {"equals", operator_name(comparison)},
                {"right", right_value},
                {"right_type", ColumnType{right.type().type}.name()}});
}

Vector<Equality> equalities_in(const Expression& condition) {
    Vector<Equality> found;
    add_equalities(condition.tree, found);
    return found;
}

ColumnType Expression::type() const {
    const auto* node = reinterpret_cast<const Node*>(tree);
    return {exprType(node), exprTypmod(node), exprCollation(node)};
}

std::optional<int> Expression::position() const {
    return IsA(tree, Var) ? std::optional(castNode(Var, tree)->varattno - 1) : std::nullopt;
}

Expression parse_expression(const String& source, const Scope& scope) {
    return parse(source, scope, false, [](Node*) {});
}

Expression parse_condition(const String& source, const Scope& scope) {
    return parse(source, scope, true, [](Node*) {});
}

Expression parse_adjusted(const String& source, const Scope& scope, bool is_condition, NodeVisitor adjust) {
    return parse(source, scope, is_condition, adjust);
}

Expression analyze_clause(Node* clause, const Scope& scope) {
    ParseState* state = parse_state_for(scope);
    Node* tree = analyze(state, static_cast<Node*>(copyObjectImpl(clause)), "USING");
    assign_expr_collations(state, tree);
    free_parsestate(state);
    return {reinterpret_cast<Expr*>(tree), {}};
}

void for_each_part(const Expression& expression, NodeVisitor visit) {
    visit_part(reinterpret_cast<Node*>(expression.tree), &visit);
}

void pin_syntax(const LocalSettings& settings) {
    settings.pin_formats();
    settings.set("search_path", "pg_catalog, pg_temp");
    settings.set("standard_conforming_strings", "on");
    settings.set("quote_all_identifiers", "off");
    settings.set("array_nulls", "on");
}

// The tables are described to the server as lists of values, since they need not be relations.
String deparse(const Expression& expression, const Scope& scope) {
    const LocalSettings settings;
    pin_syntax(settings);
    PlannedStmt* statement = makeNode(PlannedStmt);
    List* aliases = NIL;
    for (const Scope::Table& table : scope.tables()) {
        RangeTblEntry* entry = makeNode(RangeTblEntry);
        entry->rtekind = RTE_VALUES;
        entry->eref = makeAlias(table.alias.c_str(), NIL);
        for (const Column& column : table.columns) {
            entry->eref->colnames = lappend(entry->eref->colnames, makeString(pstrdup(column.name.c_str())));
        }
        statement->rtable = lappend(statement->rtable, entry);
        aliases = lappend(aliases, aliases == NIL ? nullptr : entry->eref->aliasname);
    }
    return deparse_expression(reinterpret_cast<Node*>(expression.tree),
                              deparse_context_for_plan_tree(statement, aliases), true, false);
}

String rename_column(const String& deparsed, const String& alias, const String& old_name, const String& new_name) {
    const LocalSettings settings;
    pin_syntax(settings);
    const Strings names = alias.empty() ? Strings{old_name} : Strings{alias, old_name};
    const auto length_at = [&](std::size_t place, const String& name) {
        return (deparsed[place] == '"' ? Sql(Identifier{name}).text() : name).size();
    };
    Set<std::size_t> places;
    for_each_node(parse_target(deparsed)->val, [&](Node* node) {
        if (IsA(node, ColumnRef) && names_in(castNode(ColumnRef, node)) == names) {
            const std::size_t place = castNode(ColumnRef, node)->location;
            places.insert(alias.empty() ? place : place + length_at(place, alias) + 1);
        }
    });
    String renamed;
    std::size_t copied = 0;
    for (const std::size_t place : places) {
        renamed += deparsed.view().substr(copied, place - copied);
        renamed += quote_identifier(new_name.c_str());
        copied = place + length_at(place, old_name);
    }
    return renamed += deparsed.view().substr(copied);
}

// A deparsed constant doubles its quotes and nothing else.
String rename_label(const String& deparsed, Oid type, const String& old_label, const String& new_label) {
    const LocalSettings settings;
    pin_syntax(settings);
    const auto quoted = [](StringView constant) {
        String result = "'";
        for (const char byte : constant) {
            result.append(byte == '\'' ? 2 : 1, byte);
        }
        return result += '\'';
    };
    Map<std::size_t, std::pair<String, String>> changes;
    for_each_node(parse_target(deparsed)->val, [&](Node* node) {
        const auto* cast = reinterpret_cast<TypeCast*>(node);
        if (!IsA(node, TypeCast) || !IsA(cast->arg, A_Const) || castNode(A_Const, cast->arg)->isnull ||
            !IsA(&castNode(A_Const, cast->arg)->val, String)) {
            return;
        }
        const A_Const* constant = castNode(A_Const, cast->arg);
        const Oid named = LookupTypeNameOid(nullptr, cast->typeName, true);
        const Oid base = named == InvalidOid ? InvalidOid : getBaseType(named);
        if (base != InvalidOid && (base == type || get_element_type(base) == type)) {
            const char* written = constant->val.sval.sval;
            changes[constant->location] = {quoted(written),
                                           quoted(with_label(written, base != type, old_label, new_label))};
        }
    });
    String renamed;
    std::size_t copied = 0;
    for (const auto& [place, change] : changes) {
        renamed += deparsed.view().substr(copied, place - copied);
        renamed += change.second;
        copied = place + change.first.size();
    }
    return renamed += deparsed.view().substr(copied);
}

} // namespace cdc::pg
