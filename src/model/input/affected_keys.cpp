#include "model/input/affected_keys.hpp"

namespace cdc::model {
namespace {

const Origin& origin_at(const Projection& input, std::size_t table) {
    return table == 0 ? input.source() : input.lookups()[table - 1].origin();
}

// Each step of the way is a FROM list with rows `c`, which have hdr__since, and the versions `s` that they lead to.
// Without columns to go by, every row may be concerned.
Sql step_back(const Projection& input, const Backlink& link, const Extent& extent, const Sql& step) {
    const Origin& earlier = origin_at(input, link.table);
    Sql columns;
    Sql condition = "s.hdr__end > c.hdr__since";
    for (std::size_t i = 0; i < link.own_columns.size(); ++i) {
        columns += column_of("s", link.own_columns[i]) + ", ";
        condition +=
            Sql(" AND ") + link.tests[i].of(column_of("c", link.own_columns[i]), column_of("s", link.their_columns[i]));
    }
    return sql(
        "(SELECT {columns} min(c.hdr__since) AS hdr__since FROM {step} GROUP BY {columns} ()) c, LATERAL {versions} s",
        {{"columns", columns}, {"step", step}, {"versions", versions_where(earlier, extent, condition)}});
}

Sql keys_of_step(const Keying& keying, const Projection& input, const Sql& step) {
    return sql("SELECT {parts}, c.hdr__since FROM {step}", {{"parts", keying.part_list(input)}, {"step", step}});
}

} // namespace

Sql changed_versions(const Origin& origin, const Extent& extent) {
    return versions_where(origin, extent.with_every_row(),
                          pg::same_key(origin.columns_named(origin.row_key), "s", "c") +
                              " AND s.hdr__end >= c.hdr__since");
}

Sql changed_rows(const Origin& origin, const Extent& extent, const Sql& changes) {
    return sql(
        "(SELECT {key}, min(hdr__since) AS hdr__since FROM ({changes}) c GROUP BY {key}) c, LATERAL {versions} s",
        {{"key", column_list(origin.row_key)}, {"changes", changes}, {"versions", changed_versions(origin, extent)}});
}

// The keys come from the store, because the before-images in the log may differ from it where rows changed without a
// trigger firing.
std::optional<Sql> keys_changed(const Keying& keying, const Projection& input, const Extent& extent) {
    const std::optional<Sql> changes = input.source().changes(extent);
    if (!changes) {
        return std::nullopt;
    }
    if (keying.is_row_key(input)) {
        return sql("SELECT {parts}, s.hdr__since FROM ({changes}) s",
                   {{"parts", keying.part_list(input)}, {"changes", *changes}});
    }
    return keys_of_step(keying, input, changed_rows(input.source(), extent, *changes));
}

Vector<Sql> keys_affected_by_lookups(const Keying& keying, const Projection& input, const Extent& extent) {
    Vector<Sql> queries;
    for (std::size_t i = 0; i < input.lookups().size(); ++i) {
        const Origin& origin = input.lookups()[i].origin();
        if (const std::optional<Sql> changes = origin.changes(extent)) {
            Sql step = changed_rows(origin, extent, *changes);
            for (std::size_t table = i + 1; table != 0; table = input.lookups()[table - 1].backlink().table) {
                step = step_back(input, input.lookups()[table - 1].backlink(), extent.with_every_row(), step);
            }
            queries.push_back(keys_of_step(keying, input, step));
        }
    }
    return queries;
}

// The keys are compared in the table's types, which may have values that the source's don't, unless spellings differ.
Sql keys_once_held(const Keying& keying, const Projection& input, const Extent& extent, const HeldKeys& held) {
    Vector<Sql> parts;
    Vector<Sql> tests;
    for (const std::size_t i : keying.group) {
        const KeyColumn& own = keying.columns[i];
        const KeyColumn stored = own.has_many_spellings ? own : KeyColumn{held.columns.at(i), own.sameness};
        const Sql value = column_of("h", held.columns.at(i).name);
        parts.push_back(own.normal(value) + " AS " + Keying::part_name(i));
        if (const String& name = input.input().key[i]; contains(input.source().row_key, name)) {
            tests.push_back(stored.normal(value) + " " + pg::equality_operator(stored.normal_field().type.type) + " " +
                            stored.normal(column_of("c", name)));
        }
    }
    return sql(
        "SELECT {parts}, c.hdr__since FROM ({row}) c, LATERAL (SELECT * FROM ({held}) h WHERE {tests} OFFSET 0) h",
        {{"parts", join(parts)},
         {"row", input.source().changes(extent).value()},
         {"held", held.query},
         {"tests", join(tests, " AND ")}});
}

void index_lookups(const Projection& input) {
    for (const Lookup& lookup : input.lookups()) {
        lookup.origin().index(lookup.columns());
        if (const Backlink& link = lookup.backlink(); !link.their_columns.empty()) {
            origin_at(input, link.table).index(link.their_columns);
        }
    }
}

} // namespace cdc::model
