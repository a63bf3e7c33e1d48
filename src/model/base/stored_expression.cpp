#include "model/base/stored_expression.hpp"

#include "catalog/access.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"
#include "pg/trust.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_range.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "utils/regproc.h"
}

namespace cdc::model {
namespace {

Oid cached_oid(int cache, Oid key, AttrNumber attribute) {
    return GetSysCacheOid1(cache, attribute, ObjectIdGetDatum(key));
}

bool is_foreign_function(Oid function) {
    return function >= FirstNormalObjectId && !pg::is_trusted(cached_oid(PROCOID, function, Anum_pg_proc_proowner));
}

// Whether a test holds for a type, or for one that it is made of.
bool has_part(Oid type, FunctionRef<bool(Oid)> test) {
    check_stack_depth();
    if (pg::is_built_in(type)) {
        return false;
    }
    Vector<Oid> parts{get_element_type(type), get_range_subtype(type), get_multirange_range(type),
                      cached_oid(TYPEOID, type, Anum_pg_type_typbasetype)};
    if (const Oid relation = get_typ_typrelid(type); relation != InvalidOid) {
        for (const pg::Column& attribute : pg::columns_of(relation)) {
            parts.push_back(attribute.type.type);
        }
    }
    return test(type) || std::any_of(parts.begin(), parts.end(), [&](Oid part) { return has_part(part, test); });
}

bool has_foreign_domain(Oid type) {
    return has_part(type, [](Oid part) {
        return get_typtype(part) == TYPTYPE_DOMAIN && !pg::is_trusted(cached_oid(TYPEOID, part, Anum_pg_type_typowner));
    });
}

[[noreturn]] void refuse_foreign(const String& subject, const String& code) {
    pg::fail(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        text("{} would run {} as role \"{}\"", subject, code, pg::role_name(GetUserId())),
        {.detail = "Its owner lacks the rights of that role.",
         .hint = "Make the model's owner the owner of that code, or have the model read a column of another type."});
}

String checks_in(Oid type) {
    return text("the checks of a domain in type {}", format_type_be(type));
}

// The type that a node of the grammar casts to: nothing if it is no cast, and InvalidOid if the type is gone.
std::optional<Oid> cast_target(Node* node) {
    if (node == nullptr || !IsA(node, TypeCast)) {
        return std::nullopt;
    }
    return LookupTypeNameOid(nullptr, castNode(TypeCast, node)->typeName, true);
}

// Even reading a constant runs the checks of the domains in its type.
void skip_foreign_checks(Node* node, const String& subject) {
    const Oid type = cast_target(node).value_or(InvalidOid);
    if (has_foreign_domain(type)) {
        const pg::ColumnType base = pg::ColumnType{type}.base();
        if (has_foreign_domain(base.type)) {
            refuse_foreign(subject, checks_in(type));
        }
        castNode(TypeCast, node)->typeName = makeTypeNameFromOid(base.type, base.modifier);
    }
}

// The casts that the parser has chosen.
void disarm(Node* node, const String& subject) {
    if (const auto* check = reinterpret_cast<CoerceToDomain*>(node);
        IsA(node, CoerceToDomain) && has_foreign_domain(check->resulttype)) {
        static_assert(sizeof(RelabelType) <= sizeof(CoerceToDomain));
        const RelabelType* label = makeRelabelType(check->arg, check->resulttype, check->resulttypmod,
                                                   check->resultcollid, check->coercionformat);
        std::memcpy(static_cast<void*>(node), label, sizeof(RelabelType));
    } else if (const auto* input = reinterpret_cast<CoerceViaIO*>(node);
               IsA(node, CoerceViaIO) && has_foreign_domain(input->resulttype)) {
        refuse_foreign(subject, checks_in(input->resulttype));
    } else if (const auto* call = reinterpret_cast<FuncExpr*>(node);
               IsA(node, FuncExpr) && call->funcformat != COERCE_EXPLICIT_CALL && is_foreign_function(call->funcid)) {
        refuse_foreign(subject, text("the cast {}", format_procedure(call->funcid)));
    }
}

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

// The error of the first try, if neither fits.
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

// The name of an operator or a function that a node of the grammar calls.
List** called_name(Node* node) {
    return IsA(node, A_Expr)     ? &castNode(A_Expr, node)->name
           : IsA(node, FuncCall) ? &castNode(FuncCall, node)->funcname
                                 : nullptr;
}

// The elements in `= ANY (ARRAY[...])` or `<> ALL (ARRAY[...])`, which is how the server writes IN and NOT IN.
List* listed_values(Node* node) {
    const auto* test = reinterpret_cast<A_Expr*>(node);
    if (!IsA(node, A_Expr) || (test->kind != AEXPR_OP_ANY && test->kind != AEXPR_OP_ALL) ||
        StringView(static_cast<::String*>(llast(test->name))->sval) != (test->kind == AEXPR_OP_ANY ? "=" : "<>")) {
        return NIL;
    }
    Node* array = IsA(test->rexpr, TypeCast) ? castNode(TypeCast, test->rexpr)->arg : test->rexpr;
    return IsA(array, A_ArrayExpr) ? castNode(A_ArrayExpr, array)->elements : NIL;
}

// Leaves the operand alone in the node's place.
void remove_cast(Node* node) {
    static_assert(sizeof(A_Indirection) <= sizeof(TypeCast));
    A_Indirection* operand = makeNode(A_Indirection);
    operand->arg = castNode(TypeCast, node)->arg;
    std::memcpy(static_cast<void*>(node), operand, sizeof(A_Indirection));
}

// Finds the choices in a stored expression that the server would make by itself, and reads it without them. A choice
// is a cast, the schema of an operator or function, or the type of a list, and is known by its place in the text.
class Choices {
public:
    Choices(const String& stored, bool is_condition) : stored_(stored), is_condition_(is_condition) {}

    std::optional<String> made_again(const pg::Scope& before, const pg::Scope& after) {
        const std::optional<pg::Expression> expression = try_stored(stored_, before, is_condition_);
        if (!expression || !note_types(*expression, before, after)) {
            return std::nullopt;
        }
        const Set<int> all = find_all(before);
        const std::optional<String> meaning = meaning_without({}, before);
        Set<int> implied = all;
        if (meaning_without(all, before) != meaning) {
            implied.clear();
            for (const int place : all) {
                implied.insert(place);
                if (meaning_without(implied, before) != meaning) {
                    implied.erase(place);
                }
            }
        }
        return meaning ? text_without(implied, after) : std::nullopt;
    }

private:
    // Returns whether the expression reads a column whose type differs, and constants can be read without foreign code.
    bool note_types(const pg::Expression& expression, const pg::Scope& before, const pg::Scope& after) {
        bool has_changed = false;
        for (const int position : expression.positions()) {
            has_changed = has_changed || before.column_at(position).type.type != after.column_at(position).type.type;
            for (const pg::Scope* scope : {&before, &after}) {
                const Oid type = scope->column_at(position).type.base().type;
                if (has_foreign_domain(type)) {
                    return false;
                }
                types_.insert(type);
            }
        }
        return has_changed;
    }

    // A cast to a number says how to compute, even where the other operand would have brought it about.
    bool is_open_cast(Node* node) const {
        const Oid target = cast_target(node).value_or(InvalidOid);
        if (target == InvalidOid) {
            return false;
        }
        const Oid type = type_is_array(target) ? get_element_type(target) : target;
        const TYPCATEGORY category = TypeCategory(type);
        return category == TYPCATEGORY_STRING || category == TYPCATEGORY_DATETIME ||
               (category != TYPCATEGORY_NUMERIC && (types_.contains(type) || types_.contains(target)));
    }

    std::optional<int> place_of(Node* node) const {
        if (is_open_cast(node)) {
            return castNode(TypeCast, node)->location;
        }
        List** name = called_name(node);
        if (name == nullptr || (list_length(*name) == 1 && listed_values(node) == NIL)) {
            return std::nullopt;
        }
        return IsA(node, A_Expr) ? castNode(A_Expr, node)->location : castNode(FuncCall, node)->location;
    }

    void unmake(Node* node) const {
        if (IsA(node, TypeCast)) {
            remove_cast(node);
            return;
        }
        if (List* values = listed_values(node); values != NIL) {
            castNode(A_Expr, node)->kind = AEXPR_IN;
            castNode(A_Expr, node)->rexpr = reinterpret_cast<Node*>(values);
            for (int i = 0; i < list_length(values); ++i) {
                if (auto* value = static_cast<Node*>(list_nth(values, i)); is_open_cast(value)) {
                    remove_cast(value);
                }
            }
        }
        List** name = called_name(node);
        *name = lappend(NIL, llast(*name));
    }

    // An extension's operators are beside its type. A schema counts only if nothing foreign there has a called name.
    Set<int> find_all(const pg::Scope& scope) {
        Set<int> places;
        Strings names{"="};
        pg::attempt([&] {
            pg::parse_adjusted(stored_, scope, is_condition_, [&](Node* node) {
                if (const std::optional<int> place = place_of(node)) {
                    places.insert(*place);
                }
                if (List** name = called_name(node)) {
                    names.emplace_back(static_cast<::String*>(llast(*name))->sval);
                }
                skip_foreign_checks(node, stored_);
            });
        });
        for (const Oid type : types_) {
            const Oid schema = cached_oid(TYPEOID, type, Anum_pg_type_typnamespace);
            if (!pg::is_built_in(type) && !has_foreign_namesake(schema, names)) {
                path_ += text(", {}", quote_identifier(get_namespace_name(schema)));
            }
        }
        return places;
    }

    static bool has_foreign_namesake(Oid schema, const Strings& names) {
        bool has_one = false;
        for (const pg::Row& row : catalog::query(R"(
                SELECT oprowner FROM pg_operator WHERE oprnamespace = $1 AND oprname = ANY ($2)
                UNION SELECT proowner FROM pg_proc WHERE pronamespace = $1 AND proname = ANY ($2))",
                                                 {pg::Reference{schema}, names})) {
            has_one = has_one || !pg::is_trusted(row.get<Oid>(0));
        }
        return has_one;
    }

    std::optional<String> text_without(const Set<int>& places, const pg::Scope& scope) const {
        String result;
        const ErrorData* error = pg::attempt([&] {
            const pg::LocalSettings settings;
            settings.set("search_path", text("{}, pg_temp", path_).c_str());
            const pg::Expression expression = pg::parse_adjusted(stored_, scope, is_condition_, [&](Node* node) {
                if (const std::optional<int> place = place_of(node); place && places.contains(*place)) {
                    unmake(node);
                }
                skip_foreign_checks(node, stored_);
            });
            result = pg::deparse(expression, scope);
            remove_foreign_code(expression, stored_);
        });
        return error == nullptr ? std::optional(result) : std::nullopt;
    }

    // The text of a list settles only when it has been read once more.
    std::optional<String> meaning_without(const Set<int>& places, const pg::Scope& scope) const {
        const std::optional<String> first = text_without(places, scope);
        const std::optional<pg::Expression> again = first ? try_stored(*first, scope, is_condition_) : std::nullopt;
        return again ? std::optional(pg::deparse(*again, scope)) : std::nullopt;
    }

    String stored_;
    bool is_condition_;
    Set<Oid> types_; // of the columns that it reads, before and after
    String path_ = "pg_catalog";
};

} // namespace

std::optional<String> resolve_again(const String& stored, const pg::Scope& before, const pg::Scope& after,
                                    bool is_condition) {
    return Choices(stored, is_condition).made_again(before, after);
}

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

void remove_foreign_code(const pg::Expression& expression, const String& written) {
    const String subject = text("expression \"{}\"", written);
    pg::for_each_part(expression, [&](Node* node) { disarm(node, subject); });
}

// ANALYZE and the planner call a range's subtype_diff.
void require_own_code(const pg::Column& column, Handling handling) {
    const Oid type = column.type.base().type;
    if (pg::is_built_in(type)) {
        return;
    }
    const String subject = text("column \"{}\"", column.name);
    if (has_part(type,
                 [](Oid part) { return is_foreign_function(cached_oid(RANGETYPE, part, Anum_pg_range_rngsubdiff)); })) {
        refuse_foreign(subject, text("the subtype_diff of a range in type {}", format_type_be(type)));
    }
    if (handling == Handling::keyed && has_foreign_domain(type)) {
        refuse_foreign(subject, checks_in(type));
    }
    if (handling == Handling::copied) {
        return;
    }
    for (const pg::Row& cast : catalog::query(R"(
            SELECT castfunc FROM pg_cast
            WHERE castsource = $1 AND (casttarget = 'text'::regtype OR castcontext = 'i') OR $2 AND $1 IN (castsource, casttarget))",
                                              {pg::Reference{type}, handling == Handling::keyed})) {
        if (is_foreign_function(cast.get<Oid>(0))) {
            refuse_foreign(subject, text("the cast {}", format_procedure(cast.get<Oid>(0))));
        }
    }
}

} // namespace cdc::model
