#include "model/engine/query_table.hpp"

namespace cdc::model {

std::optional<Sql> QueryTable::query(const Extent& extent, const Sql& stored_keys, OnError /*on_error*/) {
    Vector<Sql> all_keys = keys(extent);
    if (extent.is_everything()) {
        all_keys.push_back(sql("SELECT *, timestamptz '-infinity' FROM ({stored}) stored", {{"stored", stored_keys}}));
    }
    if (all_keys.empty()) {
        return std::nullopt;
    }
    fields_.clear();
    for (const LayoutColumn& column : layout.columns) {
        fields_.push_back(column.field);
    }
    const auto typed = [](const char* alias, const Fields& fields) {
        return join_each(fields, [&](const Field& field) {
            return cast_to(column_of(Sql::trusted(alias), field.name), field.type);
        });
    };
    return sql(R"(
        SELECT {typed_key}, k.hdr__since, k.hdr__since, r.hdr__found, {values}
        FROM (SELECT {key}, min(hdr__since)::timestamptz AS hdr__since
              FROM ({keys}) k ({key}, hdr__since) WHERE num_nulls({key}) = 0 GROUP BY {key} ORDER BY {key}) k
             LEFT JOIN LATERAL (SELECT k.hdr__since, * FROM ({rows}) r OFFSET 0) r (hdr__found, {columns}) ON true)",
               {{"typed_key", typed("k", stored_key())},
                {"values", typed("r", fields_)},
                {"key", column_list(layout.names(layout.key))},
                {"keys", join(all_keys, " UNION ALL ")},
                {"rows", rows_of_key()},
                {"columns", column_list(names_of(fields_))}});
}

void QueryTable::add(Timeline& timeline, TimestampTz from, const pg::Row& row, int first) {
    timeline.may_be_stored = true;
    timeline.spans.push_back({from, DT_NOEND, copy_cells(fields_, row, first)});
}

Rows QueryTable::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) {
    Rows wanted = layout.rows_before(stored, timeline.since);
    for (const Span& span : timeline.spans) {
        wanted.push_back(span.values);
    }
    return wanted;
}

} // namespace cdc::model
