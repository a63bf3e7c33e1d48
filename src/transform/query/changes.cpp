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

} // namespace

Sql is_within(const Sql& time, Period period) {
    return sql("({time} > {after} AND {time} <= {through})", {{"time", time},
                                                              {"after", model::time_literal(period.after)},
                                                              {"through", model::time_literal(period.through)}});
}

// The comparison is inside the lateral subquery, so that it is made once for the two rows.
Sql changes_by_key(const Vector<pg::Column>& columns, const Sql& keys, const Sql& ended, const Sql& begun) {
    return sql(R"(
        SELECT {values} c.hdr__since AS hdr__time, v.hdr__is_new
        FROM ({keys}) c
        LEFT JOIN LATERAL (SELECT *, true AS hdr__exists FROM ({ended}) v LIMIT 1) o ON true
        LEFT JOIN LATERAL (SELECT *, true AS hdr__exists FROM ({begun}) v LIMIT 1) n ON true,
        LATERAL (SELECT * FROM (SELECT {old} false AS hdr__is_new WHERE o.hdr__exists
                                UNION ALL
                                SELECT {new} true WHERE n.hdr__exists) v
                 WHERE o.hdr__exists IS NULL OR n.hdr__exists IS NULL OR NOT record_image_eq({old_row}, {new_row})
                 OFFSET 0) v)",
               {{"values", values_of(columns, "v")},
                {"keys", keys},
                {"ended", ended},
                {"begun", begun},
                {"old", values_of(columns, "o")},
                {"new", values_of(columns, "n")},
                {"old_row", row_of(columns, "o")},
                {"new_row", row_of(columns, "n")}});
}

// OFFSET keeps the query's conditions from the versions outside the period, on which they might fail.
Sql changes_by_time(const Input& input, const Sql& versions, Period period) {
    const auto part = [&](int position) { return column_of("s", input.columns[position].name); };
    return sql(R"(
        SELECT {values} e.hdr__time, e.hdr__is_new
        FROM (SELECT s.*,
                     lag(hdr__ended) OVER w = hdr__began AND record_image_eq(lag({row}) OVER w, {row}) AS hdr__continues,
                     lead(hdr__began) OVER w = hdr__ended AND record_image_eq(lead({row}) OVER w, {row}) AS hdr__goes_on
              FROM ({versions}) s WHERE {begins} OR {ends}
              WINDOW w AS ({partition} ORDER BY hdr__ended)) s,
             LATERAL (VALUES (hdr__began, true, hdr__continues), (hdr__ended, false, hdr__goes_on))
                 e (hdr__time, hdr__is_new, hdr__is_same)
        WHERE {happens} AND e.hdr__is_same IS NOT TRUE OFFSET 0)",
               {{"values", values_of(input.columns, "s")},
                {"row", row_of(input.columns, "s")},
                {"versions", versions},
                {"begins", is_within("hdr__began", period)},
                {"ends", is_within("hdr__ended", period)},
                {"happens", is_within("e.hdr__time", period)},
                {"partition", input.key.empty() ? Sql() : "PARTITION BY " + join_each(input.key, part)}});
}

} // namespace cdc::transform
