#include "transform/query/tie_breakers.hpp"

#include "transform/query/images.hpp"
#include "transform/query/keys.hpp"

extern "C" {
#include "catalog/pg_collation.h"
}

namespace cdc::transform {

using namespace tree;

Nodes joined(Nodes left, const Nodes& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

// A type's own cast may lose something, as that of char does.
Node* image_of(Node* value) {
    if (!contains(std::array<Oid, 5>{NUMERICOID, FLOAT4OID, FLOAT8OID, INTERVALOID, RECORDOID}, exprType(value))) {
        RowExpr* row = makeNode(RowExpr);
        row->args = lappend(NIL, value);
        row->row_typeid = RECORDOID;
        row->row_format = COERCE_EXPLICIT_CALL;
        value = node(row);
    }
    CollateExpr* bytes = makeNode(CollateExpr);
    bytes->arg = reinterpret_cast<Expr*>(cast_by_text(value, TEXTOID));
    bytes->collOid = C_COLLATION_OID;
    return node(bytes);
}

Nodes tie_breakers(const Nodes& values, FunctionRef<bool(const Nodes&)> identify) {
    Nodes orderable;
    Nodes images;
    for (Node* value : values) {
        if (!IsA(value, Const) && is_orderable(exprType(value))) {
            orderable.push_back(value);
        }
        if (!IsA(value, Const) && !has_one_image(type_of(value))) {
            images.push_back(image_of(value));
        }
    }
    return identify(orderable) ? fewest_of(orderable, identify) : joined(orderable, images);
}

StringView built_in_name(Oid function) {
    return function < FirstNormalObjectId ? get_func_name(function) : "";
}

bool is_extreme(Oid aggregate) {
    return built_in_name(aggregate) == "min" || built_in_name(aggregate) == "max";
}

bool depends_on_order(Oid aggregate, const Nodes& arguments) {
    constexpr std::array<StringView, 8> never{"count", "regr_count", "bool_and", "bool_or",
                                              "every", "bit_and",    "bit_or",   "bit_xor"};
    constexpr std::array<StringView, 8> if_rounded{"sum",         "avg",      "stddev",  "stddev_pop",
                                                   "stddev_samp", "variance", "var_pop", "var_samp"};
    if (is_extreme(aggregate)) {
        return !has_one_image(type_of(arguments.front()));
    }
    if (contains(if_rounded, built_in_name(aggregate))) {
        const Oid type = type_of(arguments.front()).base().type;
        return type == FLOAT4OID || type == FLOAT8OID;
    }
    return !contains(never, built_in_name(aggregate));
}

} // namespace cdc::transform
