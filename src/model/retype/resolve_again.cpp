#include "model/retype/resolve_again.hpp"

#include "catalog/access.hpp"
#include "model/base/foreign_code.hpp"
#include "model/base/stored_expression.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"
#include "pg/trust.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace cdc::model {
namespace {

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

} // namespace cdc::model
