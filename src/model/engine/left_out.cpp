#include "model/engine/left_out.hpp"

#include "model/base/timed_columns.hpp"
#include "catalog/relations.hpp"
#include "model/input/input_timelines.hpp"

namespace cdc::model {
namespace {

// The sum of `weight` over those versions `s` in a FROM list that have no key and pass the filter.
int64 sum_keyless(const InputTimelines& timelines, Projection& input, const Extent& extent, const Sql& from,
                  const Sql& weight) {
    const auto query = [&](const Sql& columns) {
        return sql("SELECT {columns} FROM {from} WHERE {is_keyless} AND {weight} <> 0",
                   {{"columns", columns},
                    {"from", from},
                    {"is_keyless", timelines.keying.is_keyless(input)},
                    {"weight", weight}});
    };
    if (input.input().filter.empty()) {
        return pg::query(query(Sql("sum(") + weight + ")::bigint"), {}, {.see = pg::See::active}).front().get<int64>(0);
    }
    Sql columns = weight + ", s.hdr__from::timestamptz, s.hdr__to::timestamptz";
    for (const Field& field : input.source_fields()) {
        columns += Sql(", ") + cast_to(version_value(field.name), field.type);
    }
    input.open(extent, OnError::skip);
    int64 sum = 0;
    pg::for_each_row(query(columns), {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        const Span version{row.get<int64>(1), row.get<int64>(2)};
        Vector<Span> spans;
        input.project(version, row, 3, version.from, spans);
        sum += !spans.empty() && spans.back().to == version.to ? row.get<int32>(0) : 0;
    });
    return sum;
}

// Whether the versions of the changed rows say how the count has changed. A lookup can change what passes the filter,
// and the vault can rewrite its past.
bool can_count_changes(const Projection& input, const Extent& extent) {
    for (std::size_t lookup = 1; lookup <= input.lookups().size() && !input.input().filter.empty(); ++lookup) {
        const pg::LocalSettings settings;
        pg::prefer_indexes(settings);
        if (const std::optional<Sql> changes = changes_to_lookup(input, lookup, extent);
            changes && pg::execute(Sql("SELECT FROM (") + *changes + ") c LIMIT 1", {}, {.see = pg::See::active}) > 0) {
            return false;
        }
    }
    const Origin& source = input.source();
    return (source.keeps_history && (!source.object.is_model() || source.has_local_times())) || !source.changes(extent);
}

// Whether the source's own constraints rule out a row without a key.
bool always_has_key(const Keying& keying, const Projection& input) {
    const Oid source = catalog::find_relation(input.source().object.id, catalog::role::source);
    return std::all_of(keying.group.begin(), keying.group.end(), [&](std::size_t i) {
        HeapTuple column = SearchSysCacheCopyAttName(source, input.input().key[i].c_str());
        return column != nullptr && reinterpret_cast<Form_pg_attribute>(GETSTRUCT(column))->attnotnull &&
               keying.columns[i].sameness != Sameness::folded_text &&
               keying.columns[i].field.type == keying.columns[i].stored_type;
    });
}

} // namespace

// An implied input's rows count in the link or satellite that implies it. A link takes a NULL reference to the ghost.
void count_keyless_rows(Plan& plan, const Extent& extent) {
    const InputTimelines* timelines = plan.design.sources;
    std::optional<int64>& keyless_rows = plan.definition.state.keyless_rows;
    Vector<Projection*> inputs;
    if (timelines != nullptr) {
        std::copy_if(timelines->inputs.begin(), timelines->inputs.end(), std::back_inserter(inputs),
                     [&](const Projection* input) {
                         return input->input().via.empty() && !timelines->keying.is_keyless(*input).empty();
                     });
    }
    if (inputs.empty()) {
        keyless_rows.reset();
        return;
    }
    const auto has_keys = [&](const Projection* input) { return always_has_key(timelines->keying, *input); };
    if (extent.changed_after && keyless_rows == 0 && std::all_of(inputs.begin(), inputs.end(), has_keys)) {
        return;
    }
    const bool adds_changes = extent.changed_after && keyless_rows &&
                              std::all_of(inputs.begin(), inputs.end(),
                                          [&](const Projection* input) { return can_count_changes(*input, extent); });
    const int64 before = adds_changes ? keyless_rows.value_or(0) : 0;
    int64 count = before;
    for (Projection* input : inputs) {
        const Origin& source = input->source();
        if (!adds_changes) {
            count += sum_keyless(*timelines, *input, extent,
                                 versions_where(source, extent, "s.hdr__to = 'infinity'") + " s", 1);
        } else if (const std::optional<Sql> changes = source.changes(extent);
                   changes && (before > 0 || !always_has_key(timelines->keying, *input))) {
            const pg::LocalSettings settings;
            pg::prefer_indexes(settings);
            count += sum_keyless(*timelines, *input, extent, changed_rows(source, extent, *changes),
                                 "((s.hdr__to = 'infinity')::int - (s.hdr__from < c.hdr__since)::int)");
        }
    }
    keyless_rows = std::max(count, int64{0});
}

} // namespace cdc::model
