#include "model/input/span_query.hpp"

#include "model/base/timed_columns.hpp"
#include "model/input/affected_keys.hpp"

namespace cdc::model {
namespace {

Sql typed_value(const Computed& computed) {
    return cast_to(computed.value, computed.field.type);
}

// IS NOT NULL would look inside a composite value.
Sql is_kept(const Keying& keying, const Sql& stored_key) {
    return keying.stores_nulls ? Sql("true") : "num_nulls(" + stored_key + ") = 0";
}

Sql numbers_to(std::size_t last) {
    Vector<Sql> numbers;
    while (numbers.size() < last) {
        numbers.emplace_back(numbers.size() + 1);
    }
    return join(numbers);
}

// The versions of all inputs have the same columns: one for each field that any of them reads.
Sql field_name(std::size_t input, std::size_t field) {
    return sql("hdr__f{input}_{field}", {{"input", input}, {"field", field}});
}

} // namespace

Columns column_owners(const Vector<Projection*>& inputs) {
    Columns owners;
    for (const Projection* input : inputs) {
        const auto has_same_types = [own = &input->source_fields()](const Projection* other) {
            return std::equal(own->begin(), own->end(), other->source_fields().begin(), other->source_fields().end(),
                              [](const Field& a, const Field& b) { return a.type == b.type; });
        };
        owners.push_back(std::find_if(inputs.begin(), inputs.end(), has_same_types) - inputs.begin());
    }
    return owners;
}

Columns SpanQuery::inputs_read() const {
    Columns all(inputs.size());
    std::iota(all.begin(), all.end(), 0);
    return only_inputs.empty() ? all : only_inputs;
}

Sql SpanQuery::versions(std::size_t input, const Sql& condition) const {
    Sql read;
    for (std::size_t other = 0; other < inputs.size(); ++other) {
        const Fields& source_fields = inputs[other == owners[input] ? input : other]->source_fields();
        for (std::size_t i = 0; owners[other] == other && i < source_fields.size(); ++i) {
            const Sql value = other == owners[input] ? version_value(source_fields[i].name) : Sql("NULL");
            read += Sql(", ") + cast_to(value, source_fields[i].type) + " AS " + field_name(other, i);
        }
    }
    return sql(R"(
        SELECT s.hdr__from, s.hdr__to, s.hdr__inserted, {input} AS hdr__input, {key} {read}
        FROM ({versions}) s WHERE {condition})",
               {{"input", input},
                {"key", keying.raw_list(*inputs[input])},
                {"read", read},
                {"versions", inputs[input]->source().versions(extent)},
                {"condition", condition}});
}

Sql SpanQuery::all_versions(FunctionRef<Sql(const Projection&)> condition) const {
    Vector<Sql> each;
    for (const std::size_t input : inputs_read()) {
        each.push_back(versions(input, condition(*inputs[input])));
    }
    return join(each, " UNION ALL ");
}

// The FROM item with the key `k` of a version `v`.
Sql SpanQuery::own_parts() const {
    const auto part = [&](std::size_t i) {
        return keying.columns[i].normal(Keying::raw(i)) + " AS " + Keying::part_name(i);
    };
    return sql("LATERAL (SELECT {parts}) k", {{"parts", join_each(keying.group, part)}});
}

Vector<Sql> SpanQuery::span_columns() const {
    Vector<Sql> list{"v.hdr__from::timestamptz", "v.hdr__to::timestamptz", "v.hdr__input"};
    for (const std::size_t column : keying.group) {
        list.push_back(cast_to(Keying::part(column), keying.columns[column].normal_field().type));
    }
    std::transform(keying.values.begin(), keying.values.end(), std::back_inserter(list), typed_value);
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        for (std::size_t i = 0; owners[input] == input && i < inputs[input]->source_fields().size(); ++i) {
            list.push_back("v." + field_name(input, i));
        }
    }
    return list;
}

Sql SpanQuery::where(const Sql& condition) const {
    return sql("SELECT {columns} FROM ({versions}) v, {parts}",
               {{"columns", join(span_columns())}, {"versions", versions(0, condition)}, {"parts", own_parts()}});
}

Sql SpanQuery::everything(const Sql& stored_keys) const {
    const Sql since = time_literal(start);
    const Vector<Sql> columns = span_columns();
    Strings names;
    while (names.size() < keying.stored_key.size()) {
        names.push_back(text("hdr__s{}", names.size()));
    }
    return sql(R"(
        SELECT * FROM (
            SELECT {key}, {since}, {since}, {columns} FROM ({versions}) v, {parts}
            UNION ALL
            SELECT *, {since}, {since}, {nulls} FROM ({stored_keys}) stored OFFSET 0) spans ({names})
        WHERE {is_kept}
        ORDER BY {order})",
               {{"key", join_each(keying.stored_key, typed_value)},
                {"since", since},
                {"columns", join(columns)},
                {"versions", all_versions([&](const Projection&) { return Sql("s.hdr__end > ") + since; })},
                {"parts", own_parts()},
                {"nulls", join(Vector<Sql>(columns.size(), "NULL"))},
                {"stored_keys", stored_keys},
                {"names", column_list(names)},
                {"is_kept", is_kept(keying, column_list(names))},
                {"order", numbers_to(names.size())}});
}

// A condition that fails for a key `k` which has been present all along, and so needs no pass. Such a key is one that
// an older row still holds or, where that spares reading other inputs, one whose only row was merely updated.
Sql SpanQuery::is_unsettled() const {
    Sql condition = "true";
    for (const std::size_t i : inputs_read()) {
        const Projection* input = inputs[i];
        if (!only_inputs.empty() && keying.covers_row_key(*input)) {
            condition +=
                sql(R"(
                AND (SELECT range_agg(tstzrange(s.hdr__from, s.hdr__to)) FROM {versions} s)
                    @> tstzrange(k.hdr__since - interval '1 microsecond', 'infinity') IS NOT TRUE)",
                    {{"versions", versions_where(input->source(), extent,
                                                 keying.matches(*input) + " AND s.hdr__end >= k.hdr__since")}});
        } else if (skips_held_keys && extent.changed_after && !keying.covers_row_key(*input)) {
            condition +=
                Sql(" AND NOT EXISTS ") +
                versions_where(input->source(), extent,
                               keying.matches(*input) + " AND s.hdr__end = 'infinity' AND s.hdr__from < k.hdr__since");
        }
    }
    return condition;
}

// The start of the timeline of a key `k`.
Sql SpanQuery::since() const {
    return reads_all_history ? Sql("least(k.hdr__since, ") + time_literal(start) + ")" : Sql("k.hdr__since");
}

Sql SpanQuery::news_from(const Sql& first_change) const {
    return sql("greatest({time}, {start})", {{"time", starts_before_change ? just_before(first_change) : first_change},
                                             {"start", time_literal(start)}});
}

Sql SpanQuery::has_key_since(const Projection& input) const {
    return keying.matches(input) + " AND " + input.source().ends_after(since(), keying.known_values(input));
}

// The FROM item `k`, for the keys of a query that meet a condition.
Sql SpanQuery::with_stored_key(const Sql& keys, const Sql& condition) const {
    Sql named;
    for (std::size_t i = 0; i < keying.stored_key.size(); ++i) {
        named += sql(", {value} AS hdr__s{n}", {{"value", typed_value(keying.stored_key[i])}, {"n", i}});
    }
    return sql("(SELECT k.* {named} FROM ({keys}) k WHERE {condition} OFFSET 0) k",
               {{"named", named}, {"keys", keys}, {"condition", condition}});
}

Sql SpanQuery::stored_key() const {
    Vector<Sql> parts;
    while (parts.size() < keying.stored_key.size()) {
        parts.push_back(sql("k.hdr__s{n}", {{"n", parts.size()}}));
    }
    return join(parts);
}

// Selects the headers and the span from a FROM list with keys `k` and their versions `v`.
Sql SpanQuery::select(const Sql& from) const {
    return sql("SELECT {stored}, {since}, k.hdr__since, {columns} FROM {from} WHERE {is_kept}",
               {{"stored", stored_key()},
                {"is_kept", is_kept(keying, stored_key())},
                {"since", since()},
                {"columns", join(span_columns())},
                {"from", from}});
}

// The FROM item `k`. Sorting the keys first walks the sources' indexes in order, and the model's too unless it has
// their hashes.
Sql SpanQuery::unsettled_keys(const Vector<Sql>& keys, const Vector<Sql>& forgotten_keys) const {
    Vector<Sql> all_keys = forgotten_keys;
    all_keys.push_back(
        sql("SELECT {parts}, {since} AS hdr__since FROM ({keys}) k",
            {{"parts", keying.parts()}, {"since", news_from("k.hdr__since")}, {"keys", join(keys, " UNION ALL ")}}));
    const Sql distinct_keys = sql(R"(
        SELECT {parts}, min(k.hdr__since)::timestamptz AS hdr__since, max(k.hdr__since) > min(k.hdr__since) AS hdr__changed_again
        FROM ({keys}) k GROUP BY {parts} ORDER BY {parts})",
                                  {{"parts", keying.parts()}, {"keys", join(all_keys, " UNION ALL ")}});
    return with_stored_key(distinct_keys, is_unsettled());
}

Sql SpanQuery::needs_other_inputs(const Vector<Sql>& keys, const Sql& stored_keys) const {
    Vector<pg::Column> key;
    Strings names;
    for (const Computed& part : keying.stored_key) {
        key.push_back({.name = names.emplace_back(text("hdr__s{}", key.size())), .type = part.field.type});
    }
    return sql("SELECT FROM {keys} WHERE EXISTS (SELECT FROM ({stored}) m ({names}) WHERE {same_key} OFFSET 0) LIMIT 1",
               {{"keys", unsettled_keys(keys, {})},
                {"stored", stored_keys},
                {"names", column_list(names)},
                {"same_key", pg::same_key(key, "m", "k")}});
}

// A row that changed once, as most do, needs no search among the replaced versions.
Sql SpanQuery::changed(const Vector<Sql>& keys, const Vector<Sql>& forgotten_keys) const {
    const Projection& first = *inputs.front();
    const bool sees_each_change = !reads_all_history && !starts_before_change && inputs.size() == 1 &&
                                  keys.size() == 1 && keying.is_row_key(first) && first.source().changes(extent) &&
                                  first.source().has_no_other_changes(extent);
    const auto of_key = [&](const Projection& input) {
        return has_key_since(input) +
               (sees_each_change ? Sql(" AND (k.hdr__changed_again OR NOT s.hdr__is_replaced)") : Sql());
    };
    return select(sql("{keys} LEFT JOIN LATERAL ({versions} OFFSET 0) v ON true",
                      {{"keys", unsettled_keys(keys, forgotten_keys)}, {"versions", all_versions(of_key)}})) +
           (keying.is_hashed ? " ORDER BY " + stored_key() : Sql());
}

// All versions of a key take one of its spellings, so that they have one stored key.
std::optional<Sql> SpanQuery::changed_rows_only() const {
    Vector<Sql> each;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Origin& source = inputs[i]->source();
        if (const Vector<Sql> rows = rows_affected(*inputs[i], extent); !rows.empty()) {
            const Sql after = reads_all_history ? time_literal(start) : news_from("c.hdr__since");
            each.push_back(sql("SELECT v.*, c.hdr__since FROM {changed}, LATERAL ({versions} OFFSET 0) v",
                               {{"changed", distinct_changes(source, join(rows, " UNION ALL "))},
                                {"versions", versions(i, is_version_of_changed_row(source, after))}}));
        }
    }
    if (each.empty()) {
        return std::nullopt;
    }
    const auto shared = [](std::size_t i) {
        return Sql("first_value(") + Keying::part(i) + ") OVER w AS " + Keying::part_name(i);
    };
    const Sql key = sql("SELECT {parts}, {since}::timestamptz AS hdr__since",
                        {{"parts", join_each(keying.group, [](std::size_t i) { return "v." + Keying::part_name(i); })},
                         {"since", news_from("v.hdr__first_change")}});
    return select(sql(R"(
        (SELECT v.*, {shared}, min(v.hdr__since) OVER w AS hdr__first_change
         FROM ({versions}) v, {own_parts} WINDOW w AS (PARTITION BY {parts})) v, LATERAL {key})",
                      {{"shared", join_each(keying.group, shared)},
                       {"versions", join(each, " UNION ALL ")},
                       {"own_parts", own_parts()},
                       {"parts", keying.parts()},
                       {"key", with_stored_key(key, "true")}})) +
           " ORDER BY " + stored_key();
}

Sql SpanQuery::key_in_parameters() const {
    Vector<Sql> parts;
    for (const std::size_t i : keying.group) {
        parts.push_back(keying.columns[i].normal(sql("${n}", {{"n", parts.size() + 1}})) + " AS " +
                        Keying::part_name(i));
    }
    return with_stored_key(sql("SELECT {parts}, ${n} AS hdr__since", {{"parts", join(parts)}, {"n", parts.size() + 1}}),
                           "true");
}

Sql SpanQuery::one_key() const {
    return select(sql("{key}, LATERAL ({versions} OFFSET 0) v",
                      {{"key", key_in_parameters()},
                       {"versions", all_versions([&](const Projection& input) { return has_key_since(input); })}}));
}

// Of rows that changed together, the one whose values start with the greatest comes first.
Sql SpanQuery::standing_rows(bool by_age) const {
    const auto stands = [&](const Projection& input) {
        return keying.matches(input) + " AND s.hdr__from <= k.hdr__since AND " + input.source().is_open(extent);
    };
    return select(sql("{key}, LATERAL ({versions} OFFSET 0) v",
                      {{"key", key_in_parameters()}, {"versions", all_versions(stands)}})) +
           (by_age ? " ORDER BY v.hdr__from DESC, " + typed_value(keying.values.front()) + " DESC" : Sql());
}

} // namespace cdc::model
