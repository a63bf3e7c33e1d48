#include "model/fact/fact_timelines.hpp"

#include "model/base/conversion.hpp"
#include "model/dimension/description.hpp"
#include "model/engine/provenance.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/fact/members.hpp"
#include "model/fact/past_lookups.hpp"
#include "model/kind/kinds.hpp"

namespace cdc::model {

// Most references have their dimension's types already, and need no second projection.
Vector<Projection*> fact_projections(const catalog::Object& model, const Definition& definition,
                                     const WantedTypes& wanted) {
    Vector<Projection*> plain = projections_of(model, definition);
    Definition& checked = *pg::make<Definition>(definition);
    bool is_converted = false;
    for (const Field& field : plain.front()->fields()) {
        const auto type = wanted.find(field.name);
        if (type == wanted.end() || type->second == field.type) {
            continue;
        }
        is_converted = true;
        if (field.name != event_time_value && may_round(field.type, type->second)) {
            const Sql value =
                Sql("(") + Sql::trusted(definition.inputs.front().find_value(field.name)->expression) + ")";
            const Sql inexact = sql("CASE WHEN NOT {is_exact} THEN {value} END",
                                    {{"is_exact", is_exact(value, field.type, type->second)}, {"value", value}});
            checked.inputs.front().values.push_back({String(inexact_prefix) + field.name, inexact.text()});
        }
    }
    // A kept row outlasts the history that tells which rows it has looked up.
    const Definition* traced = keeps_deleted_rows(definition) ? &with_row_keys(model, checked) : &checked;
    return is_converted || traced != &checked ? projections_of(model, *traced, wanted) : plain;
}

FactTimelines::FactTimelines(const catalog::Object& model, const Definition& definition,
                             const Vector<Projection*>& projections, Star fact_star)
    : TimedTimelines(model, definition, projections), star(std::move(fact_star)) {
    keying.values.push_back({{"hdr__inserted", {TIMESTAMPTZOID}}, "v.hdr__inserted"});
    reads_all_history = keeps_deleted_rows(definition);
    const Projection& input = *projections.front();
    for (const std::size_t i : keying.group) {
        keying.columns[i].may_be_null = input.source().column(input.input().key[i]).null_is_value;
        keying.stores_nulls |= keying.columns[i].may_be_null;
    }
    prepare_times();
}

Vector<Sql> FactTimelines::changed_keys(const Extent& extent) const {
    Vector<Sql> keys = TimedTimelines::changed_keys(extent);
    for (const StarDimension& dimension : star.dimensions) {
        if (const Unread unread(model_.id, dimension.id); extent.changed_after && unread.any() && !dimension.is_date) {
            keys.push_back(unless_forgotten(restated_by(dimension, unread, extent), extent));
        }
    }
    return keys;
}

Vector<Sql> FactTimelines::keys_behind_lookups(const Projection& input, const Extent& extent) const {
    return facts_affected_by_lookups(model_, definition_, keying, input, extent);
}

// Where deleted rows are kept, the rules treat those of a forgotten partition alike.
bool FactTimelines::pass_over_forgotten(Timeline& timeline) const {
    const bool is_known = InputTimelines::pass_over_forgotten(timeline);
    timeline.may_follow_forgotten = !is_known;
    return is_known || keeps_deleted_rows(definition_);
}

// A fact whose source row is forgotten can't be computed again, and stays as it is.
Sql FactTimelines::unless_forgotten(const Sql& keys, const Extent& extent) const {
    const Projection& input = *inputs.front();
    return forgotten_through() == no_lsn || keeps_deleted_rows(definition_)
               ? keys
               : sql("(SELECT * FROM {keys} k WHERE EXISTS {versions})",
                     {{"keys", keys},
                      {"versions",
                       versions_where(input.source(), extent,
                                      keying.matches(input) +
                                          (has_snapshots() ? Sql() : Sql(" AND s.hdr__to = 'infinity'")))}});
}

// A member's facts can move if they are on a version that went or that starts after its first change, or if they
// are on the version before and as late as that change. Only their last state is needed again, or
// the snapshots from such a one on.
Sql FactTimelines::restated_by(const StarDimension& dimension, const Unread& unread, const Extent& extent) const {
    Vector<pg::Column> member;
    for (const Field& part : business_key_of(dimension)) {
        member.push_back({.name = part.name, .type = part.type});
    }
    const auto part = [&](std::size_t i) {
        return column_of("f", definition_.key_names[i]) + " AS " + Keying::part_name(i);
    };
    return sql(R"((
        WITH journal AS MATERIALIZED ({journal}),
            changed AS MATERIALIZED (SELECT {member}, min({start}) AS hdr__since FROM journal GROUP BY {member})
        SELECT {parts}, {now} AS hdr__since
        FROM (SELECT {key} AS key, timestamptz '-infinity' AS since FROM journal
              UNION
              SELECT d.* FROM changed c, LATERAL (
                  SELECT {key}, timestamptz '-infinity' FROM {dimension} d WHERE {same} AND {start} >= c.hdr__since
                  UNION ALL
                  (SELECT {key}, c.hdr__since FROM {dimension} d WHERE {same} AND {start} < c.hdr__since
                   ORDER BY {start} DESC LIMIT 1)) d) v,
             LATERAL (SELECT * FROM {fact} f WHERE {role} = v.key AND {event_time} >= v.since OFFSET 0) f))",
               {{"journal", unread.rows()},
                {"member", column_list(dimension.business_key)},
                {"start", Identifier{dimension.start_date}},
                {"parts", join_each(keying.group, part)},
                {"now", has_snapshots() ? column_of("f", definition_.housekeeping_name("snapshot_date"))
                                        : time_literal(extent.through)},
                {"key", Identifier{dimension.key}},
                {"dimension", pg::name_of(dimension.table)},
                {"same", pg::same_key(member, "d", "c")},
                {"fact", pg::name_of(table_of(model_, role_of_rows(definition_)))},
                {"role", column_of("f", dimension.fact_column)},
                {"event_time", column_of("f", definition_.housekeeping_name("event_time"))}});
}

} // namespace cdc::model
