#include "transform/query/changes.hpp"

#include "model/base/cells.hpp"

namespace cdc::transform {
namespace {

// Each with a comma after it, since there may be none.
Sql values_of(const Vector<pg::Column>& columns, const Sql& alias) {
    return join_each(
        columns, [&](const pg::Column& column) { return column_of(alias, column.name) + ", "; }, "");
}

Sql row_of(const Vector<pg::Column>& columns, const Sql& alias) {
    return "ROW(" + values_of(columns, alias) + "true)";
}

// The changes of some pairs of a row `o` that ended and a row `n` that began, either of which may be missing. The
// comparison is inside the lateral subquery, so that it is made once for the two rows.
Sql changes_of_pairs(const Vector<pg::Column>& columns, const Sql& pairs, const Sql& time) {
    return sql(R"(
        SELECT {values} {time} AS hdr__time, v.hdr__is_new
        FROM {pairs},
        LATERAL (SELECT * FROM (SELECT {old} false AS hdr__is_new WHERE o.hdr__exists
                                UNION ALL
                                SELECT {new} true WHERE n.hdr__exists) v
                 WHERE o.hdr__exists IS NULL OR n.hdr__exists IS NULL OR NOT record_image_eq({old_row}, {new_row})
                 OFFSET 0) v)",
               {{"values", values_of(columns, "v")},
                {"time", time},
                {"pairs", pairs},
                {"old", values_of(columns, "o")},
                {"new", values_of(columns, "n")},
                {"old_row", row_of(columns, "o")},
                {"new_row", row_of(columns, "n")}});
}

} // namespace

Sql is_within(const Sql& time, Period period) {
    return sql("({time} > {after} AND {time} <= {through})", {{"time", time},
                                                              {"after", model::time_literal(period.after)},
                                                              {"through", model::time_literal(period.through)}});
}

Sql changes_by_key(const Vector<pg::Column>& columns, const Sql& keys, const Sql& ended, const Sql& begun) {
    const Sql pairs = sql(R"(
        ({keys}) c
        LEFT JOIN LATERAL (SELECT *, true AS hdr__exists FROM ({ended}) v LIMIT 1) o ON true
        LEFT JOIN LATERAL (SELECT *, true AS hdr__exists FROM ({begun}) v LIMIT 1) n ON true)",
                          {{"keys", keys}, {"ended", ended}, {"begun", begun}});
    return changes_of_pairs(columns, pairs, "c.hdr__since");
}

Sql changes_by_time(const Input& input, const Sql& versions, Period period) {
    Vector<pg::Column> key;
    for (const int position : input.key) {
        key.push_back(input.columns[position]);
        key.back().null_is_value = !key.back().not_null;
    }
    const Sql pairs = sql(R"(
        (SELECT *, true AS hdr__exists FROM ({versions}) s WHERE {ends}) o
        FULL JOIN (SELECT *, true AS hdr__exists FROM ({versions}) s WHERE {begins}) n
            ON o.hdr__ended = n.hdr__began AND {same_key})",
                          {{"versions", versions},
                           {"ends", is_within("hdr__ended", period)},
                           {"begins", is_within("hdr__began", period)},
                           {"same_key", pg::same_key(key, "o", "n")}});
    return changes_of_pairs(input.columns, pairs, "coalesce(n.hdr__began, o.hdr__ended)");
}

} // namespace cdc::transform
