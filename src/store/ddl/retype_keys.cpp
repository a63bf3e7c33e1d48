#include "store/ddl/retype_keys.hpp"

#include "pg/error.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::store::retype {
namespace {

using catalog::Instance;

// Whether values that are equal in one type are so in the other, if they convert without loss.
bool have_same_equality(const pg::ColumnType& a, const pg::ColumnType& b) {
    const auto equality = [](const pg::ColumnType& type) {
        const bool is_exact = type.collation == InvalidOid || get_collation_isdeterministic(type.collation);
        return std::pair(lookup_type_cache(type.base().type, TYPECACHE_BTREE_OPFAMILY)->btree_opf,
                         is_exact ? InvalidOid : type.collation);
    };
    return equality(a) == equality(b);
}

// A row's new key, in the types and collations by which it will be compared.
Sql comparable_new_key(const Instance& instance, const Vector<Retyping>& retypings, Side side, Converter& converter) {
    return join_each(instance.key_indexes(), [&](int index) {
        const auto retyping = std::ranges::find(retypings, index, &Retyping::index);
        const bool is_retyped = retyping != retypings.end();
        const pg::ColumnType type = is_retyped ? retyping->conversion.type() : instance.columns[index].type;
        const Sql value = is_retyped && !retyping->conversion.is_relabeling()
                              ? converter.converted(*retyping, side)
                              : Sql(Identifier{instance.columns[index].name});
        const pg::ColumnType base{type.base().type, type.base().modifier, type.collation};
        return Sql("(") + value + ")::" + base.declaration();
    });
}

// Whether each old key becomes one new key, which is no other's and has no NULL.
bool keys_stay_apart(const Instance& instance, const Vector<Retyping>& retypings, Converter& converter) {
    Vector<Sql> pairs;
    for (const ColumnRelation& relation : column_relations_of(instance)) {
        for (const Side side : sides_of(relation)) {
            const Sql key = comparable_new_key(instance, retypings, side, converter);
            pairs.push_back(sql(
                "SELECT ROW({old}) AS old_key, ROW({new}) AS new_key, num_nulls({new}) AS nulls FROM {table}",
                {{"old", column_list(instance.key_names())}, {"new", key}, {"table", pg::name_of(relation.relation)}}));
        }
    }
    return pg::query(sql(R"(
        SELECT count(*) = count(DISTINCT old_key) AND count(*) = count(DISTINCT new_key) AND max(nulls) > 0 IS NOT TRUE
        FROM ({pairs}) pairs)",
                         {{"pairs", join(pairs, " UNION ")}}),
                     {}, {.see = pg::See::latest})
        .front()
        .get<bool>(0);
}

} // namespace

void require_keys_kept(const Instance& instance, const Vector<Retyping>& retypings, Converter& converter) {
    for (const Retyping& retyping : retypings) {
        if (instance.columns[retyping.index].key_position == 0) {
            continue;
        }
        pg::require_orderable(retyping.conversion.type().type);
        const bool may_merge = retyping.keeps_originals || retyping.conversion.inputs().size() > 1 ||
                               !have_same_equality(instance.columns[retyping.index].type, retyping.conversion.type());
        if (retyping.has_misfits || (may_merge && !keys_stay_apart(instance, retypings, converter))) {
            pg::fail(ERRCODE_CANNOT_COERCE,
                     text("cannot retype key column \"{}\" of {}, because the keys in its history don't convert "
                          "one to one",
                          instance.columns[retyping.index].name, pg::display_name(instance.source)),
                     {.detail = retyping.has_misfits
                                    ? "An old key has no form in the new type, or the conversion is volatile or "
                                      "reads a column without history."
                                    : "Two keys would become one, or one key would become two or NULL.",
                      .hint = new_key_hint});
        }
    }
}

} // namespace cdc::store::retype
