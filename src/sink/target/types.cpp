#include "sink/target/types.hpp"

namespace cdc::sink {
namespace {

// The object identifier types name what only this database has.
bool is_portable(Oid type) {
    static constexpr std::array<Oid, 12> local{REGPROCOID,   REGPROCEDUREOID,  REGOPEROID, REGOPERATOROID,
                                               REGCLASSOID,  REGCOLLATIONOID,  REGTYPEOID, REGROLEOID,
                                               REGCONFIGOID, REGDICTIONARYOID, ACLITEMOID, REGNAMESPACEOID};
    const Oid element = get_element_type(type);
    const Oid inner = element == InvalidOid ? type : element;
    return type < FirstGenbkiObjectId && get_typtype(inner) != TYPTYPE_COMPOSITE && !contains(local, inner);
}

// From 1; 0 for any other type.
int integer_rank(const TargetType& type) {
    static constexpr std::array<int64, 3> integers{INT2OID, INT4OID, INT8OID};
    const auto* place = std::ranges::find(integers, type.type);
    return place == integers.end() ? 0 : static_cast<int>(place - integers.begin()) + 1;
}

bool is_text(const TargetType& type) {
    return type.type == TEXTOID || type.type == VARCHAROID;
}

// Both are numeric, with modifiers.
bool has_same_scale(const TargetType& a, const TargetType& b) {
    constexpr int32 scale_bits = 0xffff;
    return (a.modifier & scale_bits) == (b.modifier & scale_bits);
}

} // namespace

TargetType TargetType::of(const pg::ColumnType& local) {
    const pg::ColumnType base = local.base();
    if (is_portable(base.type)) {
        return {base.type, base.modifier + 1};
    }
    const Oid element = get_element_type(base.type);
    const bool is_flat_array = element != InvalidOid && get_typtype(element) == TYPTYPE_ENUM;
    return {is_flat_array ? TEXTARRAYOID : TEXTOID};
}

String TargetType::display() const {
    return format_type_with_typemod(static_cast<Oid>(type), modifier - 1);
}

Sql TargetType::name() const {
    return pg::ColumnType{static_cast<Oid>(type), modifier - 1}.name();
}

Sql TargetType::bare_name() const {
    return TargetType{type}.name();
}

std::optional<TargetType> common_type(const TargetType& a, const TargetType& b) {
    if (a.type == b.type) {
        const bool is_longer_enough = a.modifier != 0 && b.modifier != 0 &&
                                      (a.type == VARCHAROID || (a.type == NUMERICOID && has_same_scale(a, b)));
        return TargetType{a.type, a == b || is_longer_enough ? std::max(a.modifier, b.modifier) : 0};
    }
    if (integer_rank(a) > 0 && integer_rank(b) > 0) {
        return integer_rank(a) > integer_rank(b) ? a : b;
    }
    if ((integer_rank(a) > 0 && b.type == NUMERICOID) || (integer_rank(b) > 0 && a.type == NUMERICOID)) {
        return TargetType{NUMERICOID};
    }
    return is_text(a) && is_text(b) ? std::optional(TargetType{TEXTOID}) : std::nullopt;
}

bool keeps_text(const TargetType& from, const TargetType& to) {
    return (integer_rank(from) > 0 && integer_rank(to) > 0) || (common_type(from, to) == to && to.type != BPCHAROID);
}

bool has_same_equality(const pg::ColumnType& local) {
    const Oid base = local.base().type;
    return (is_portable(base) || get_typtype(base) == TYPTYPE_ENUM) &&
           (local.collation == InvalidOid || get_collation_isdeterministic(local.collation));
}

} // namespace cdc::sink
