#include "transform/algebra/deparse.hpp"

#include "pg/compat_query.hpp"
#include "pg/error.hpp"
#include "pg/tokens.hpp"

extern "C" {
#include "utils/ruleutils.h"
}

namespace cdc::transform::algebra {
namespace {

// A function is leakproof only if no argument makes it raise an error.
bool operator_can_fail(Oid id) {
    return !is_comparison(id) && !is_comparison(get_negator(id)) && !get_func_leakproof(get_opcode(id));
}

// Of the node itself, whatever is within it. An aggregate's own failure belongs to no row, so it doesn't count.
bool node_can_fail(const Node* node) {
    constexpr std::array harmless{T_List,         T_Const,          T_BoolExpr, T_NullTest,    T_BooleanTest,
                                  T_RelabelType,  T_CollateExpr,    T_CaseExpr, T_CaseWhen,    T_CaseTestExpr,
                                  T_CoalesceExpr, T_MinMaxExpr,     T_RowExpr,  T_FieldSelect, T_Aggref,
                                  T_TargetEntry,  T_SortGroupClause};
    if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr)) {
        return operator_can_fail(reinterpret_cast<const OpExpr*>(node)->opno);
    }
    if (IsA(node, ScalarArrayOpExpr)) {
        return operator_can_fail(reinterpret_cast<const ScalarArrayOpExpr*>(node)->opno);
    }
    if (IsA(node, FuncExpr)) {
        return !get_func_leakproof(reinterpret_cast<const FuncExpr*>(node)->funcid);
    }
    return IsA(node, ArrayExpr) ? reinterpret_cast<const ArrayExpr*>(node)->multidims : !contains(harmless, node->type);
}

// Puts a numbered parameter in the place of each part.
struct Hollowing {
    PartFor part_for;
    Vector<const Term*> parts = {};
    bool can_fail = false;

    static Node* step(Node* node, void* context) {
        auto* self = static_cast<Hollowing*>(context);
        if (node == nullptr) {
            return nullptr;
        }
        const Term* part = pg::guard([&] { return self->part_for(node); });
        if (part == nullptr) {
            self->can_fail |= node_can_fail(node);
            return pg::compat::map_expression(node, step, context);
        }
        self->parts.push_back(part);
        Param* place = makeNode(Param);
        *place = {place->xpr,
                  PARAM_EXTERN,
                  static_cast<int>(self->parts.size()),
                  exprType(node),
                  exprTypmod(node),
                  exprCollation(node),
                  -1};
        return reinterpret_cast<Node*>(place);
    }
};

} // namespace

const Term* deparse(Node* expression, PartFor part_for) {
    Hollowing hollowing{part_for};
    Node* hollow = Hollowing::step(expression, &hollowing);
    if (IsA(hollow, Param)) {
        return hollowing.parts.front();
    }
    const StringView source = deparse_expression(hollow, NIL, false, true);
    Phrase phrase;
    const char* copied = source.begin();
    for (const StringView token : hollowing.parts.empty() ? Vector<StringView>() : pg::scan_tokens(source)) {
        if (token.starts_with('$')) {
            phrase << Sql::trusted({copied, token.begin()}) << hollowing.parts.at(std::atoi(token.data() + 1) - 1);
            copied = token.end();
        }
    }
    Term* term = (phrase << Sql::trusted({copied, source.end()})).as(type_of(expression));
    if (const pg::ColumnType base = term->type.base(); base.type != term->type.type) { // as its attribute will be
        term = (Phrase() << term << "::" << pg::ColumnType{base.type}.name()).as(base);
    }
    term->can_fail |= hollowing.can_fail;
    if (IsA(hollow, RelabelType) && IsA(reinterpret_cast<RelabelType*>(hollow)->arg, Param)) {
        term->attribute = hollowing.parts.front()->attribute;
    }
    return term;
}

} // namespace cdc::transform::algebra
