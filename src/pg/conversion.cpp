#include "pg/conversion.hpp"

#include "pg/error.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/fmgrprotos.h"
}

namespace cdc::pg {
namespace {

ColumnType plain_text() {
    return {TEXTOID, -1, get_typcollation(TEXTOID)};
}

// A function may raise any code that it likes, so this lists the classes that speak of the server.
bool is_about_the_server(const ErrorData* error) {
    constexpr std::array classes{ERRCODE_CONNECTION_EXCEPTION,   ERRCODE_TRANSACTION_ROLLBACK,
                                 ERRCODE_INSUFFICIENT_RESOURCES, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                 ERRCODE_OPERATOR_INTERVENTION,  ERRCODE_SYSTEM_ERROR};
    return contains(classes, ERRCODE_TO_CATEGORY(error->sqlerrcode)) ||
           error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE || error->sqlerrcode == ERRCODE_DATA_CORRUPTED;
}

bool succeeds(FunctionRef<void()> body) {
    ErrorData* error = attempt(body);
    if (error != nullptr && is_about_the_server(error)) {
        ReThrowError(error);
    }
    return error == nullptr;
}

// Whether a planned expression gives the same to every role under any settings.
bool is_self_contained(Expr* tree) {
    bool runs_user_code = false;
    for_each_part({tree, {}}, [&](Node* node) {
        runs_user_code |= IsA(node, CoerceToDomain) ||
                          check_functions_in_node(
                              node, [](Oid function, void*) { return function >= FirstNormalObjectId; }, nullptr);
    });
    return !runs_user_code && !contain_mutable_functions(reinterpret_cast<Node*>(tree));
}

Expression column_value(const Column& column) {
    const auto [type, modifier, collation] = column.type;
    const auto number = static_cast<AttrNumber>(column.position + 1);
    return {reinterpret_cast<Expr*>(makeVar(1, number, type, modifier, collation, 0)), column.name};
}

bool has_built_in_cast(Oid from, Oid to, CoercionContext context) {
    return from == to || (is_built_in(from) && is_built_in(to) && can_coerce_type(1, &from, &to, context));
}

} // namespace

Conversion::Conversion(const Column& column, const ColumnType& type, Oid role)
    : inputs_{column}, type_(type), role_(role) {
    for (const char* name : {"DateStyle", "TimeZone", "IntervalStyle", "extra_float_digits", "bytea_output"}) {
        settings_.emplace_back(name, GetConfigOption(name, false, false));
    }
    // Whoever lacks the role's rights must not choose what its functions find.
    if (role != InvalidOid && acts_for(role)) {
        settings_.emplace_back("search_path", GetConfigOption("search_path", false, false));
    }
}

Conversion Conversion::unknown(const Column& column, const ColumnType& type) {
    Conversion conversion(column, type, InvalidOid);
    conversion.has_using_clause_ = true;
    return conversion;
}

Conversion Conversion::exact(const Column& column, const ColumnType& type, Oid role) {
    const Scope scope({column});
    Conversion conversion(scope.column_at(0), type, role);
    conversion.is_exact_ = true;
    conversion.prepare(cast_plainly(column_value(scope.column_at(0)), type), scope);
    return conversion;
}

Conversion Conversion::as_altered(const Scope& scope, int position, Node* using_clause, const ColumnType& type,
                                  Oid role) {
    const Column& column = scope.column_at(position);
    std::optional<Expression> value;
    succeeds([&] {
        value =
            (using_clause == nullptr ? column_value(column) : analyze_clause(using_clause, scope)).assigned_to(type);
    });
    if (!value) {
        return using_clause == nullptr ? exact(column, type, role) : unknown(column, type);
    }
    Conversion conversion(column, type, role);
    conversion.has_using_clause_ = using_clause != nullptr;
    conversion.prepare(*value, scope);
    return conversion.forward_ == nullptr ? unknown(column, type) : conversion;
}

// Planning runs the constant parts, and inlines SQL functions that are volatile only by their declaration.
void Conversion::prepare(const Expression& value, const Scope& scope) {
    const Column own = inputs_.front();
    Expression planned;
    in_context([&] {
        planned.tree = expression_planner(value.tree);
        if (!contain_volatile_functions(reinterpret_cast<Node*>(planned.tree))) {
            forward_ = ExecInitExpr(planned.tree, nullptr);
        }
    });
    is_relabeling_ = planned.unlabeled().position() == own.position;
    for (const int position : planned.positions()) {
        if (position != own.position) {
            inputs_.push_back(scope.column_at(position));
        }
    }
    evaluator_.emplace(scope);
    needs_context_ = !is_self_contained(planned.tree);
    if (const ColumnType from = own.type.base(), to = type_.base(); is_built_in(from.type) && is_built_in(to.type)) {
        const Scope result({{.name = own.name, .type = to}});
        Expr* back = expression_planner(cast_plainly(column_value(result.column_at(0)), from).tree);
        back_evaluator_.emplace(result);
        back_ = ExecInitExpr(back, nullptr);
        needs_context_ = needs_context_ || !is_self_contained(back);
    }
}

void Conversion::in_context(FunctionRef<void()> body) const {
    if (!needs_context_) {
        body();
        return;
    }
    const RunAs role(role_);
    for (const auto& [name, value] : settings_) {
        role.settings().set(name, value.c_str());
    }
    body();
}

std::optional<NullableDatum> Conversion::evaluate(const Evaluator& evaluator, ExprState* expression, Oid type) const {
    NullableDatum result{};
    const auto run = [&] { in_context([&] { result = evaluator.evaluate(expression); }); };
    if (!catches_errors_) {
        run();
    } else if (!succeeds(run)) {
        return std::nullopt;
    }
    if (!result.isnull) {
        result.value = datumCopy(result.value, get_typbyval(type), get_typlen(type));
    }
    return result;
}

std::optional<NullableDatum> Conversion::operator()(const Row& row) const {
    const NullableDatum old_value{row.datum(0), row.is_null(0)};
    std::optional<NullableDatum> result;
    if (forward_ != nullptr) {
        evaluator_->reset();
        for (int i = 0; i < static_cast<int>(inputs_.size()); ++i) {
            evaluator_->set(inputs_[i].position, {row.datum(i), row.is_null(i)});
        }
        result = evaluate(*evaluator_, forward_, type_.type);
    }
    if (result && is_exact_ && !is_reversible(old_value, *result)) {
        const bool is_same_number = inputs_.front().type.base().type == NUMERICOID && type_.base().type == NUMERICOID &&
                                    DatumGetBool(DirectFunctionCall2(numeric_eq, old_value.value, result->value));
        result = is_same_number ? result : std::nullopt;
    }
    return !result && old_value.isnull ? std::optional(old_value) : result;
}

bool Conversion::is_reversible(NullableDatum old_value, NullableDatum new_value) const {
    if (old_value.isnull || new_value.isnull) {
        return old_value.isnull == new_value.isnull;
    }
    const Oid old_type = inputs_.front().type.type;
    if (back_ == nullptr) {
        return to_text(old_type, old_value.value) == to_text(type_.type, new_value.value);
    }
    back_evaluator_->reset();
    back_evaluator_->set(0, new_value);
    const std::optional<NullableDatum> back = evaluate(*back_evaluator_, back_, old_type);
    return back &&
           same_image(old_value.value, false, back->value, back->isnull, get_typbyval(old_type), get_typlen(old_type));
}

Expression cast_plainly(const Expression& value, const ColumnType& type) {
    const Oid to = type.base().type;
    auto* tree = reinterpret_cast<Node*>(value.tree);
    if (!has_built_in_cast(value.type().base().type, to, COERCION_EXPLICIT)) {
        CoerceViaIO* through_text = makeNode(CoerceViaIO);
        through_text->arg = value.tree;
        through_text->resulttype = to;
        through_text->coerceformat = COERCE_EXPLICIT_CAST;
        through_text->location = -1;
        tree = reinterpret_cast<Node*>(through_text);
    }
    tree = coerce_to_target_type(nullptr, tree, exprType(tree), type.type, type.modifier, COERCION_EXPLICIT,
                                 COERCE_EXPLICIT_CAST, -1);
    assign_expr_collations(nullptr, tree);
    return {reinterpret_cast<Expr*>(tree), value.name};
}

// IS NULL would look inside a composite value.
Sql cast_plainly(const Sql& value, const ColumnType& from, const ColumnType& to) {
    return sql(has_built_in_cast(from.base().type, to.base().type, COERCION_EXPLICIT)
                   ? "({value})::{type}"
                   : R"((CASE WHEN num_nulls({value}) = 0 THEN format('%s', {value}) COLLATE "default" END)::{type})",
               {{"value", value}, {"type", to.name()}});
}

ColumnType lasting_type(const ColumnType& type) {
    ColumnType base = type.base();
    if (base.collation >= FirstNormalObjectId) {
        base.collation = get_typcollation(base.type);
    }
    return is_built_in(base.type) ? base : plain_text();
}

// Floats hold neither every bigint nor every numeric, whatever their implicit casts say.
ColumnType type_for_both(const ColumnType& a, const ColumnType& b) {
    const ColumnType first = a.base();
    const ColumnType second = b.base();
    if (first.type == second.type) {
        // Without a length, character and bit mean a length of one in a declaration.
        const bool needs_length = first.type == BPCHAROID || first.type == BITOID;
        if (first.modifier == second.modifier || !needs_length) {
            return {second.type, first.modifier == second.modifier ? second.modifier : -1, second.collation};
        }
    }
    constexpr auto exact_numbers = std::to_array<Oid>({INT2OID, INT4OID, INT8OID, NUMERICOID});
    const auto* x = std::find(exact_numbers.begin(), exact_numbers.end(), first.type);
    const auto* y = std::find(exact_numbers.begin(), exact_numbers.end(), second.type);
    return x != exact_numbers.end() && y != exact_numbers.end() ? ColumnType{*std::max(x, y)} : plain_text();
}

} // namespace cdc::pg
