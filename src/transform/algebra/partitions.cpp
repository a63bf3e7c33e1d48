#include "transform/algebra/partitions.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::transform::algebra {
namespace {

// The value of a key's part that is searched for. Its number is one that no attribute of the query has.
Attribute sought(const Attribute& part) {
    constexpr int first_id = 1000000000;
    return {first_id + part.id, part.type};
}

// An index serves both arms of the OR, but a plain equality is faster, so keys that have a NULL are searched apart.
Conditions same_partition(const Operator* source, const Attributes& key, bool has_null) {
    Conditions conditions;
    for (const Attribute& part : key) {
        Condition same =
            compare(term_of(part), lookup_type_cache(part.type.type, TYPECACHE_EQ_OPR)->eq_opr, term_of(sought(part)));
        if (has_null && !source->not_null.contains(part)) {
            same.test =
                (Phrase() << same.test << " OR " << is_null(part.name()) << " AND " << is_null(sought(part).name()))
                    .as_boolean();
        }
        conditions.push_back(same);
    }
    return conditions;
}

} // namespace

std::optional<Sql> touched_partitions(Pass& pass, const Operator* source, const Vector<Attribute>& key) {
    const Spool* changed = pass.spooled_changes(source);
    if (changed == nullptr) {
        return std::nullopt;
    }
    const Attributes parts = set_of(key);
    const Attributes nullable = parts - source->not_null;
    Attributes values;
    Vector<Sql> renamed{"hdr__time"};
    for (const Attribute& part : parts) {
        values.insert(sought(part));
        renamed.push_back(part.name() + " AS " + sought(part).name());
    }
    Vector<Sql> rows;
    for (const bool has_null : {false, true}) {
        if (has_null && nullable.empty()) {
            continue;
        }
        const Sql keys = sql("SELECT DISTINCT {renamed} FROM {changed} WHERE num_nulls({nullable}) {test} 0",
                             {{"renamed", join(renamed)},
                              {"changed", changed->table()},
                              {"nullable", names_of(nullable, "hdr__time")},
                              {"test", has_null ? Sql(">") : Sql("=")}});
        if (const Spool* spooled = pass.spool(values, at_both_instants(keys, values))) {
            rows.push_back(pass.match(*spooled, source, same_partition(source, parts, has_null), source->wanted));
        }
    }
    return union_of(rows);
}

Sql without_unchanged(const Sql& changes, const Operator& source) {
    return sql(R"(
        SELECT {columns} FROM (
            SELECT *, record_image_eq(first_value(hdr__row) OVER w, nth_value(hdr__row, 2) OVER w) AS hdr__is_same
            FROM (SELECT *, ROW({wanted}) AS hdr__row FROM ({rows}) hdr__d) hdr__d
            WINDOW w AS (PARTITION BY {identity}) OFFSET 0) hdr__d
        WHERE hdr__is_same IS NOT TRUE)",
               {{"columns", names_of(source.wanted, change_times)},
                {"wanted", names_of(source.wanted)},
                {"rows", changes},
                {"identity", names_of(source.identity, "hdr__time")}});
}

void PartitionQuery::run(std::span<const model::Cell> key, TimestampTz instant,
                         FunctionRef<Sql(const Sql& rows)> statement, pg::RowVisitor visit) {
    String nulls;
    Vector<model::Cell> parameters{model::int64_cell(instant)};
    for (const model::Cell& value : key) {
        nulls += value.isnull ? 'n' : ' ';
        parameters.push_back(value);
    }
    if (!plans_.contains(nulls)) {
        const pg::InContext lasting(context_);
        Vector<Oid> types{TIMESTAMPTZOID};
        Vector<Sql> conditions{"true"};
        for (const Attribute& part : key_) {
            const bool has_value = !parameters[types.size()].isnull;
            types.push_back(part.type.type);
            conditions.push_back(has_value
                                     ? part.name() + " " + pg::equality_operator(part.type.type) + " $" + types.size()
                                     : is_null(part.name()));
        }
        const Sql rows = sql("SELECT * FROM ({rows}) hdr__r WHERE {conditions}",
                             {{"rows", source_->rows_at({"$1"})}, {"conditions", join(conditions, " AND ")}});
        const auto* plan = pg::make<pg::PreparedQuery>(statement(rows), types, pg::See::active);
        plans_.emplace(nulls, plan);
    }
    plans_.at(nulls)->run({parameters.data(), parameters.size()}, [&](const pg::Row& row) {
        visit(row);
        return true;
    });
}

} // namespace cdc::transform::algebra
