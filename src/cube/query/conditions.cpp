#include "cube/query/conditions.hpp"

#include "cube/definition/versions.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"

extern "C" {
#include "executor/executor.h"
#include "funcapi.h"
#include "utils/typcache.h"
}

namespace cdc::cube {
namespace {

using TypedValues = Vector<std::pair<Sql, Oid>>;

// Whether the first values sort at or after (or before) the parts of one end of a range.
Sql is_within(const TypedValues& values, const Strings& parts, bool is_after) {
    Sql condition;
    for (std::size_t i = parts.size(); i-- > 0;) {
        const auto& [value, type] = values[i];
        const Sql end = Sql(Literal{parts[i]}) + "::" + pg::ColumnType{type}.name();
        const Sql less = " " + pg::operator_name(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr) + " ";
        const Sql outside = is_after ? value + less + end : end + less + value;
        const Sql inside = is_after ? end + less + value : value + less + end;
        condition =
            condition.empty() ? "NOT " + outside : "(" + inside + " OR NOT " + outside + " AND " + condition + ")";
    }
    return condition;
}

Sql is_between(const TypedValues& values, const Range& range, FunctionRef<Strings(const String& end)> parts_of) {
    Vector<Sql> conditions{values.front().first + " IS NOT NULL"};
    if (range.from) {
        conditions.push_back(is_within(values, parts_of(*range.from), true));
    }
    if (range.to) {
        conditions.push_back(is_within(values, parts_of(*range.to), false));
    }
    return "(" + join(conditions, " AND ") + ")";
}

TypedValues coordinates_of(const Dimension& dimension, const Strings& columns) {
    TypedValues values;
    for (const String& column : columns) {
        values.emplace_back(coordinate_of(dimension, column), coordinate_type(dimension, column));
    }
    return values;
}

// The fields of a key of several columns, which is written as a row.
Strings key_values(const Dimension& dimension, const String& member) {
    Vector<pg::Column> columns;
    for (const String& name : dimension.business_key) {
        columns.push_back({.name = name, .type = {TEXTOID}});
    }
    const Datum row = pg::from_text(RECORDOID, member, BlessTupleDesc(pg::shape_with(columns))->tdtypmod);
    Strings parts;
    for (std::size_t number = 1; number <= columns.size(); ++number) {
        bool is_null = false;
        const Datum part = GetAttributeByNum(DatumGetHeapTupleHeader(row), static_cast<AttrNumber>(number), &is_null);
        if (is_null) {
            pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, text("the end of a range, {}, lacks a part of the key", member));
        }
        parts.push_back(pg::from_datum<String>(part));
    }
    return parts;
}

} // namespace

Oid coordinate_type(const Dimension& dimension, const String& column) {
    return dimension.is_plain(column) ? dimension.type_of(column).type : TEXTOID;
}

Sql level_member(const Dimension& dimension, const Hierarchy& hierarchy, const Vector<Sql>& values, const Sql& depth) {
    Vector<Sql> escaped;
    for (std::size_t level = 0; level < values.size(); ++level) {
        escaped.push_back("replace(replace(" +
                          as_text(values[level], coordinate_type(dimension, hierarchy.levels[level])) +
                          R"( COLLATE "default", E'\\', E'\\\\'), '/', E'\\/'))");
    }
    return sql(
        "CASE WHEN {depth} > 1 OR {top} IS NOT NULL THEN array_to_string((ARRAY[{values}])[1:{depth}], '/', '') END",
        {{"top", values.front()}, {"values", join(escaped)}, {"depth", depth}});
}

Strings level_values(const Hierarchy& hierarchy, const String& member) {
    Strings parts(1);
    for (std::size_t i = 0; i < member.size(); ++i) {
        if (member[i] == '/') {
            parts.emplace_back();
        } else {
            i += member[i] == '\\' && i + 1 < member.size() ? 1 : 0;
            parts.back() += member[i];
        }
    }
    if (parts.size() > hierarchy.levels.size()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("\"{}\" has more levels than hierarchy \"{}\"", member, hierarchy.name));
    }
    return parts;
}

Sql coordinate_of(const Dimension& dimension, const String& column) {
    const Sql value = column_of("d", column);
    return dimension.is_plain(column) ? value : as_text(value, dimension.type_of(column).type);
}

Sql matches(const Sql& value, const Slice& slice, Oid type) {
    if (slice.range) {
        return is_between({{value, type}}, *slice.range, [](const String& end) { return Strings{end}; });
    }
    return sql(
        "({value} {equals} ANY ({values}){or_null})",
        {{"value", value},
         {"equals", type == TEXTOID || type == INT4OID || type == INT8OID ? Sql("=") : pg::equality_operator(type)},
         {"values", array_of(slice.values, pg::ColumnType{type}.name())},
         {"or_null", slice.has_null ? " OR " + value + " IS NULL" : Sql()}});
}

Sql matches_column(const Dimension& dimension, const Slice& slice) {
    return matches(coordinate_of(dimension, slice.axis.column), slice, coordinate_type(dimension, slice.axis.column));
}

Sql matches_levels(const Dimension& dimension, const Slice& slice, const Sql& depth) {
    const Hierarchy& hierarchy = *slice.axis.hierarchy;
    if (slice.range) {
        std::optional<std::size_t> highest;
        const Sql condition =
            is_between(coordinates_of(dimension, hierarchy.levels), *slice.range, [&](const String& end) {
                Strings parts = level_values(hierarchy, end);
                highest = std::min(parts.size(), highest.value_or(parts.size()));
                return parts;
            });
        return depth.empty() ? condition : condition + " AND " + depth + " >= " + highest.value_or(1);
    }
    Vector<Sql> values;
    for (const String& level : hierarchy.levels) {
        values.push_back(coordinate_of(dimension, level));
    }
    return sql("EXISTS (SELECT FROM generate_series(1, {deepest}) p (depth) WHERE {match})",
               {{"deepest", depth.empty() ? Sql(values.size()) : depth},
                {"match", matches(level_member(dimension, hierarchy, values, "p.depth"), slice, TEXTOID)}});
}

Sql is_key_in(const Dimension& dimension, const Range& range) {
    return is_between(coordinates_of(dimension, dimension.business_key), range, [&](const String& end) {
        return dimension.business_key.size() == 1 ? Strings{end} : key_values(dimension, end);
    });
}

} // namespace cdc::cube
