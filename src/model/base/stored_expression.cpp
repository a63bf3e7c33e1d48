#include "model/base/stored_expression.hpp"

#include "model/base/foreign_code.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
}

namespace cdc::model {
namespace {

bool casts_to_enum(Node* node) {
    const std::optional<Oid> type = cast_target(node);
    return type && (*type == InvalidOid || type_is_enum(getBaseType(*type)) || type_is_enum(get_element_type(*type)));
}

// Text doesn't sort as an enum did.
bool may_order_enums(Node* node) {
    if (!IsA(node, A_Expr)) {
        return IsA(node, MinMaxExpr);
    }
    const A_Expr* test = castNode(A_Expr, node);
    const StringView name = static_cast<::String*>(llast(test->name))->sval;
    const auto is_plain_constant = [](Node* side) {
        return side != nullptr && (IsA(side, A_Const) || (IsA(side, TypeCast) && !casts_to_enum(side)));
    };
    return contains(std::array<StringView, 4>{"<", "<=", ">", ">="}, name) && !is_plain_constant(test->lexpr) &&
           !is_plain_constant(test->rexpr);
}

void loosen_enums(Node* node) {
    if (may_order_enums(node)) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH, "the expression depends on the order of its values");
    }
    if (casts_to_enum(node)) {
        TypeCast* cast = castNode(TypeCast, node);
        const Oid other = cast->typeName->arrayBounds != NIL ? TEXTARRAYOID : TEXTOID;
        cast->typeName = makeTypeNameFromOid(IsA(cast->arg, A_Const) ? UNKNOWNOID : other, -1);
    }
}

// The name of the equality that an extension has for the type of an operand which is a cast or a bare column.
List* own_equality(Node* operand, const pg::Scope& scope) {
    const Oid type = IsA(operand, ColumnRef) ? pg::analyze_clause(operand, scope).type().type
                                             : cast_target(operand).value_or(InvalidOid);
    if (pg::is_built_in(type)) {
        return NIL;
    }
    char* schema = get_namespace_name(cached_oid(TYPEOID, type, Anum_pg_type_typnamespace));
    List* name = lappend(lappend(NIL, makeString(schema)), makeString(pstrdup("=")));
    const Oid equality = OpernameGetOprid(name, type, type);
    return equality != InvalidOid && !is_foreign_function(get_opcode(equality)) ? name : NIL;
}

// The text of IS DISTINCT FROM, NULLIF and CASE ... WHEN has no place for the schema of the equality that they use.
void qualify_equality(Node* node, const pg::Scope& scope) {
    const auto between = [&](Node* left, Node* right) {
        List* name = own_equality(left, scope);
        return name != NIL ? name : own_equality(right, scope);
    };
    if (auto* test = reinterpret_cast<A_Expr*>(node);
        IsA(node, A_Expr) && (test->kind == AEXPR_DISTINCT || test->kind == AEXPR_NULLIF)) {
        List* name = between(test->lexpr, test->rexpr);
        test->name = name != NIL ? name : test->name;
    } else if (auto* choice = reinterpret_cast<CaseExpr*>(node); IsA(node, CaseExpr) && choice->arg != nullptr) {
        auto* value = reinterpret_cast<Node*>(choice->arg);
        const auto compared = [&](int i) {
            return reinterpret_cast<Node*>(list_nth_node(CaseWhen, choice->args, i)->expr);
        };
        if (between(value, compared(0)) == NIL) {
            return;
        }
        for (int i = 0; i < list_length(choice->args); ++i) {
            List* name = between(value, compared(i));
            list_nth_node(CaseWhen, choice->args, i)->expr = reinterpret_cast<Expr*>(
                makeA_Expr(AEXPR_OP, name != NIL ? name : lappend(NIL, makeString(pstrdup("="))),
                           static_cast<Node*>(copyObjectImpl(value)), compared(i), -1));
        }
        choice->arg = nullptr;
    }
}

// Reads an expression as it is, or else with its enums loosened. Returns the error of the first try if both fail.
ErrorData* read_either_way(const String& written, const pg::Scope& scope, bool is_condition, pg::Expression& result) {
    const String subject = text("expression \"{}\"", written);
    const auto read = [&](bool is_loose) {
        return pg::attempt([&] {
            result = pg::parse_adjusted(written, scope, is_condition, [&](Node* node) {
                if (is_loose) {
                    loosen_enums(node);
                }
                qualify_equality(node, scope);
                skip_foreign_checks(node, subject);
            });
            remove_foreign_code(result, written);
        });
    };
    ErrorData* error = read(false);
    return error != nullptr && read(true) != nullptr ? error : nullptr;
}

} // namespace

pg::Expression read_stored(const String& written, const pg::Scope& scope, bool is_condition) {
    pg::Expression result;
    if (ErrorData* error = read_either_way(written, scope, is_condition, result)) {
        ReThrowError(error);
    }
    return result;
}

std::optional<pg::Expression> try_stored(const String& written, const pg::Scope& scope, bool is_condition) {
    pg::Expression result;
    return read_either_way(written, scope, is_condition, result) == nullptr ? std::optional(result) : std::nullopt;
}

} // namespace cdc::model
