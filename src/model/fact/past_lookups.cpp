#include "model/fact/past_lookups.hpp"

#include "model/engine/problems.hpp"
#include "model/fact/fact_definition.hpp"

namespace cdc::model {
namespace {

bool has_fewer_rows(const Sql& query, int64 limit) {
    const Sql count =
        sql("SELECT count(*) FROM (SELECT FROM ({query}) q LIMIT {limit}) q", {{"query", query}, {"limit", limit}});
    return pg::query(count, {}, {.see = pg::See::active}).front().get<int64>(0) < limit;
}

// Of two queries, reads no more than a few times the rows of the shorter one.
bool is_shorter(const Sql& query, const Sql& other) {
    constexpr int64 growth = 8;
    for (int64 limit = growth;; limit *= growth) {
        if (has_fewer_rows(query, limit)) {
            return true;
        }
        if (has_fewer_rows(other, limit)) {
            return false;
        }
    }
}

// Those rows of a step that are the first to have their values in the columns by which the lookup finds them.
Sql first_versions(const Lookup& lookup, const Extent& extent, const Sql& step) {
    const Sql is_earlier =
        pg::same_key(lookup.origin().columns_named(lookup.columns()), "s", "c") + " AND s.hdr__from < c.hdr__since";
    return sql(R"(
        (SELECT * FROM (SELECT s.*, c.hdr__since FROM {step} WHERE s.hdr__from >= c.hdr__since OFFSET 0) c
         WHERE NOT EXISTS {earlier}) c, LATERAL (SELECT c.*) s)",
               {{"step", step}, {"earlier", versions_where(lookup.origin(), extent, is_earlier)}});
}

class PastLookups {
public:
    PastLookups(const catalog::Object& fact, const Definition& definition, const Keying& keying,
                const Projection& input, const Extent& extent)
        : definition_(definition), keying_(keying), input_(input), extent_(extent),
          table_(pg::name_of(table_of(fact, role_of_rows(definition)))),
          event_time_(column_of("f", definition.housekeeping_name("event_time"))) {}

    void add_keys(std::size_t lookup, const Sql& changes, Vector<Sql>& queries) const {
        const pg::LocalSettings settings;
        pg::prefer_indexes(settings);
        const std::optional<TimestampTz> first_change =
            pg::query("SELECT min(hdr__since)::timestamptz FROM (" + changes + ") c", {}, {.see = pg::See::active})
                .front()
                .optional<int64>(0);
        if (!first_change) {
            return;
        }
        const Lookup& changed = input_.lookups()[lookup - 1];
        const Sql step = changed_rows(changed.origin(), extent_, changes);
        queries.push_back(
            keys_affected_by_rows(keying_, input_, lookup, extent_, first_versions(changed, extent_, step)));
        const Sql late = facts_from(*first_change);
        const Sql referring = keys_affected_by_rows(keying_, input_, lookup, extent_, step);
        queries.push_back(is_shorter(late, referring) ? late : without_earlier_facts(referring));
    }

private:
    // The order makes a scan with a limit use the index, however many rows the planner expects.
    Sql facts_from(TimestampTz time) const {
        const auto part = [&](std::size_t i) {
            return column_of("f", definition_.key_names[i]) + " AS " + Keying::part_name(i);
        };
        return sql("(SELECT {parts}, {time} AS hdr__since FROM {table} f WHERE {event_time} >= {time} "
                   "ORDER BY {event_time})",
                   {{"parts", join_each(keying_.group, part)},
                    {"time", time_literal(time)},
                    {"table", table_},
                    {"event_time", event_time_}});
    }

    Sql without_earlier_facts(const Sql& keys) const {
        const auto is_same = [&](std::size_t i) {
            return column_of("f", definition_.key_names[i]) + " " +
                   pg::equality_operator(keying_.columns[i].field.type.type) + " " + Keying::part(i);
        };
        return sql(R"(
            (SELECT * FROM ({keys}) k
             WHERE NOT EXISTS (SELECT FROM {table} f WHERE {same_key} AND {event_time} < k.hdr__since OFFSET 0)))",
                   {{"keys", keys},
                    {"table", table_},
                    {"same_key", join_each(keying_.group, is_same, " AND ")},
                    {"event_time", event_time_}});
    }

    const Definition& definition_;
    const Keying& keying_;
    const Projection& input_;
    const Extent& extent_;
    Sql table_;
    Sql event_time_;
};

} // namespace

// The table can't tell of a source row that it lacks, or whose present state is bad data. A periodic snapshot has
// many event times for a key.
Vector<Sql> facts_affected_by_lookups(const catalog::Object& fact, const Definition& definition, const Keying& keying,
                                      const Projection& input, const Extent& extent) {
    if (!input.has_past_lookups() || !extent.changed_after || extent.forgets_in != 0 || definition.settings.every ||
        input.past_lookups_can_omit_rows() || !Problems::summary(fact.id).empty()) {
        return keys_affected_by_lookups(keying, input, extent);
    }
    const PastLookups past(fact, definition, keying, input, extent);
    Vector<Sql> queries;
    for (std::size_t lookup = 1; lookup <= input.lookups().size(); ++lookup) {
        const Lookup& each = input.lookups()[lookup - 1];
        if (const std::optional<Sql> changes = changes_to_lookup(input, lookup, extent); changes && each.is_as_of()) {
            past.add_keys(lookup, *changes, queries);
        } else if (changes) {
            queries.push_back(
                keys_affected_by_rows(keying, input, lookup, extent, changed_rows(each.origin(), extent, *changes)));
        }
    }
    return queries;
}

} // namespace cdc::model
