#include "model/input/affected_keys.hpp"

namespace cdc::model {
namespace {

const Origin& origin_at(const Projection& input, std::size_t table) {
    return table == 0 ? input.source() : input.lookups()[table - 1].origin();
}

// Each step of the way is a FROM list with rows `c`, which have hdr__since, and the versions `s` that they lead to.
// Without columns to go by, every row may be concerned. A lookup AS OF event_time may have found any of its versions.
Sql step_back(const Projection& input, std::size_t table, const Extent& extent, const Sql& step) {
    const Backlink& link = input.lookups()[table - 1].backlink();
    const Origin& earlier = origin_at(input, link.table);
    Sql columns;
    Sql condition;
    KnownValues known;
    for (std::size_t i = 0; i < link.own_columns.size(); ++i) {
        columns += column_of("s", link.own_columns[i]) + ", ";
        const Sql own = column_of("c", link.own_columns[i]);
        condition += link.tests[i].of(own, column_of("s", link.their_columns[i])) + " AND ";
        if (origin_at(input, table).column(link.own_columns[i]).type == earlier.column(link.their_columns[i]).type) {
            known.emplace(link.their_columns[i], own);
        }
    }
    const bool is_past = link.table > 0 && input.lookups()[link.table - 1].is_as_of();
    condition += is_past ? Sql("true") : earlier.ends_after("c.hdr__since", known);
    return sql(
        "(SELECT {columns} min(c.hdr__since) AS hdr__since FROM {step} GROUP BY {columns} ()) c, LATERAL {versions} s",
        {{"columns", columns}, {"step", step}, {"versions", versions_where(earlier, extent, condition)}});
}

Sql keys_of_step(const Keying& keying, const Projection& input, const Sql& step) {
    return sql("SELECT {parts}, c.hdr__since FROM {step}", {{"parts", keying.part_list(input)}, {"step", step}});
}

Sql changed_versions(const Origin& origin, const Extent& extent) {
    return versions_where(origin, extent.with_every_row(),
                          is_version_of_changed_row(origin, just_before("c.hdr__since")));
}

Sql last_step(const Projection& input, std::size_t lookup, const Extent& extent, Sql step) {
    for (std::size_t table = lookup; table != 0; table = input.lookups()[table - 1].backlink().table) {
        step = step_back(input, table, extent.with_every_row(), step);
    }
    return step;
}

// For each lookup that has changed, the last step of the way back to the source.
Vector<Sql> steps_from_lookups(const Projection& input, const Extent& extent) {
    Vector<Sql> steps;
    for (std::size_t lookup = 1; lookup <= input.lookups().size(); ++lookup) {
        if (const std::optional<Sql> changes = changes_to_lookup(input, lookup, extent)) {
            steps.push_back(last_step(input, lookup, extent, changed_rows(origin_at(input, lookup), extent, *changes)));
        }
    }
    return steps;
}

} // namespace

Sql is_version_of_changed_row(const Origin& origin, const Sql& after) {
    KnownValues known;
    for (const String& name : origin.row_key) {
        known.emplace(name, column_of("c", name));
    }
    return pg::same_key(origin.columns_named(origin.row_key), "s", "c") + " AND " + origin.ends_after(after, known);
}

Sql distinct_changes(const Origin& origin, const Sql& changes) {
    return sql("(SELECT {key}, min(hdr__since) AS hdr__since FROM ({changes}) c GROUP BY {key}) c",
               {{"key", column_list(origin.row_key)}, {"changes", changes}});
}

Sql changed_rows(const Origin& origin, const Extent& extent, const Sql& changes) {
    return distinct_changes(origin, changes) + ", LATERAL " + changed_versions(origin, extent) + " s";
}

// The store's versions are compared, since a change's own list of columns misses what was written without a trigger.
// Forgetting removes versions, and a table without history has none to compare.
Sql changes_in_columns(const Origin& origin, const Extent& extent, const Sql& changes, const Strings& columns) {
    if (extent.forgets_in != 0 || !origin.keeps_history) {
        return changes;
    }
    Sql same_originals;
    for (const String& name : columns) {
        same_originals += origin.tells_of_original(name) ? " AND " + column_of("s", name) + " IS NOT TRUE" : Sql();
    }
    return sql(R"(
        SELECT {key}, v.hdr__since FROM {changed}, LATERAL (
            SELECT min(CASE WHEN hdr__from >= c.hdr__since AND continues IS NOT TRUE THEN hdr__from
                            WHEN is_continued IS NOT TRUE THEN hdr__to END) AS hdr__since
            FROM (SELECT s.hdr__from, s.hdr__to, lead(s.hdr__from) OVER w = s.hdr__to AS is_continued,
                         lag(s.hdr__to) OVER w = s.hdr__from {same_originals}
                             AND record_image_eq(lag(ROW({columns})) OVER w, ROW({columns})) AS continues
                  FROM {versions} s WINDOW w AS (ORDER BY s.hdr__from)) s) v
        WHERE v.hdr__since < 'infinity')",
               {{"key", column_list(origin.row_key, "c")},
                {"changed", distinct_changes(origin, changes)},
                {"same_originals", same_originals},
                {"columns", column_list(columns, "s")},
                {"versions", changed_versions(origin, extent)}});
}

std::optional<Sql> changes_to_lookup(const Projection& input, std::size_t lookup, const Extent& extent) {
    const Origin& origin = origin_at(input, lookup);
    const std::optional<Sql> changes = origin.changes(extent);
    return changes ? std::optional(changes_in_columns(origin, extent, *changes, input.columns_read_in(lookup)))
                   : std::nullopt;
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
    for (const Sql& step : steps_from_lookups(input, extent)) {
        queries.push_back(keys_of_step(keying, input, step));
    }
    return queries;
}

Sql keys_affected_by_rows(const Keying& keying, const Projection& input, std::size_t lookup, const Extent& extent,
                          const Sql& changed) {
    return keys_of_step(keying, input, last_step(input, lookup, extent, changed));
}

Vector<Sql> rows_affected(const Projection& input, const Extent& extent) {
    const auto rows_in = [&](const char* pattern, const Sql& from) {
        return sql(pattern, {{"key", column_list(input.source().row_key, "s")}, {"from", from}});
    };
    Vector<Sql> queries;
    if (const std::optional<Sql> changes = input.source().changes(extent)) {
        queries.push_back(rows_in("SELECT {key}, s.hdr__since FROM ({from}) s", *changes));
    }
    for (const Sql& step : steps_from_lookups(input, extent)) {
        queries.push_back(rows_in("SELECT {key}, c.hdr__since FROM {from}", step));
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
