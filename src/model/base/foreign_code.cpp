#include "model/base/foreign_code.hpp"

#include "catalog/access.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"
#include "pg/trust.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_range.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "utils/regproc.h"
}

namespace cdc::model {
namespace {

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

// Removes a foreign domain's check from a cast that the parser has chosen, and refuses a cast that runs foreign code.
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

} // namespace

Oid cached_oid(int cache, Oid key, AttrNumber attribute) {
    return GetSysCacheOid1(cache, attribute, ObjectIdGetDatum(key));
}

bool is_foreign_function(Oid function) {
    return function >= FirstNormalObjectId && !pg::is_trusted(cached_oid(PROCOID, function, Anum_pg_proc_proowner));
}

bool has_foreign_domain(Oid type) {
    return has_part(type, [](Oid part) {
        return get_typtype(part) == TYPTYPE_DOMAIN && !pg::is_trusted(cached_oid(TYPEOID, part, Anum_pg_type_typowner));
    });
}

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
