#include "store/import/period.hpp"

#include "pg/error.hpp"

namespace cdc::store {
namespace {

bool is_time(const pg::Column& column) {
    return contains(std::to_array<Oid>({DATEOID, TIMESTAMPOID, TIMESTAMPTZOID}), column.type.base().type);
}

bool is_time_range(const pg::Column& column) {
    return contains(std::to_array<Oid>({DATERANGEOID, TSRANGEOID, TSTZRANGEOID}), column.type.base().type);
}

// The names that tools give come first, since a table's own data may have periods too.
PeriodNames usual_period(Oid relation, const Vector<pg::Column>& columns) {
    const auto has = [&](const char* name) { return pg::find_column(columns, name) != nullptr; };
    for (const auto& [from, to] :
         {std::pair{"dbt_valid_from", "dbt_valid_to"}, {"hdr__from_timestamp", "hdr__to_timestamp"}}) {
        if (has(from) && has(to)) {
            return {.from = from, .to = to};
        }
    }
    if (has("sys_period")) {
        return {.range = "sys_period"};
    }
    Vector<PeriodNames> candidates;
    if (has("valid_from") && has("valid_to")) {
        candidates.push_back({.from = "valid_from", .to = "valid_to"});
    }
    for (const pg::Column& column : columns) {
        if (is_time_range(column)) {
            candidates.push_back({.range = column.name});
        }
    }
    if (candidates.size() != 1) {
        pg::fail(candidates.empty() ? ERRCODE_UNDEFINED_COLUMN : ERRCODE_AMBIGUOUS_COLUMN,
                 text("cannot tell which columns of {} hold the period", pg::display_name(relation)),
                 {.hint = "Pass valid_from and valid_to, or period."});
    }
    return candidates.front();
}

} // namespace

Period::Period(Oid relation, const PeriodNames& given) {
    if (given.from.has_value() != given.to.has_value() || (given.from && given.range)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "pass both valid_from and valid_to, or period, or none of them");
    }
    const Vector<pg::Column> columns = pg::columns_of(relation);
    const PeriodNames names = given.from || given.range ? given : usual_period(relation, columns);
    is_range_ = names.range.has_value();
    const auto column_named = [&](const String& name) {
        const pg::Column* column = pg::find_column(columns, name);
        if (column == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no column \"{}\"", pg::display_name(relation), name));
        }
        if (is_range_ ? !is_time_range(*column) : !is_time(*column)) {
            pg::fail(ERRCODE_DATATYPE_MISMATCH,
                     text("column \"{}\" of {} is of type {}, where {} is needed", name, pg::display_name(relation),
                          format_type_be(column->type.type),
                          is_range_ ? "daterange, tsrange or tstzrange" : "date, timestamp or timestamptz"),
                     {.hint = "Import a view that converts it."});
        }
        return *column;
    };
    start_ = column_named(is_range_ ? *names.range : *names.from);
    if (!is_range_) {
        end_ = column_named(*names.to);
    }
    if (is_end(start_.name)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "valid_from and valid_to must be different columns");
    }
}

std::optional<Period> Period::of_present_rows(Oid relation) const {
    const Vector<pg::Column> columns = pg::columns_of(relation);
    const pg::Column* column = pg::find_column(columns, start_.name);
    if (column == nullptr || (is_range_ ? !is_time_range(*column) : !is_time(*column))) {
        return std::nullopt;
    }
    Period period;
    period.start_ = *column;
    period.is_range_ = is_range_;
    return period;
}

Sql Period::range() const {
    return Sql(Identifier{start_.name}) + "::" + start_.type.base().name();
}

// These run under the caller's search_path and time zone.
Sql Period::bounds() const {
    if (!is_range_) {
        return sql("{start}::pg_catalog.timestamptz, {end}::pg_catalog.timestamptz, false",
                   {{"start", Identifier{start_.name}}, {"end", end_ ? Sql(Identifier{end_->name}) : Sql("NULL")}});
    }
    return sql(R"(
        pg_catalog.lower({range})::pg_catalog.timestamptz {plus} CASE WHEN pg_catalog.lower_inc({range}) THEN '0' ELSE {tick} END,
        pg_catalog.upper({range})::pg_catalog.timestamptz {plus} CASE WHEN pg_catalog.upper_inc({range}) THEN {tick} ELSE '0' END,
        pg_catalog.isempty({range}))",
               {{"range", range()}, {"plus", "OPERATOR(pg_catalog.+)"}, {"tick", "interval '1 microsecond'"}});
}

Sql Period::has_start() const {
    return (is_range_ ? "pg_catalog.lower(" + range() + ")" : Sql(Identifier{start_.name})) + " IS NOT NULL";
}

// A range type's constructor has the type's name.
Sql Period::open_range() const {
    return sql(
        "{type}(pg_catalog.lower({range}), NULL, CASE WHEN pg_catalog.lower_inc({range}) THEN '[)' ELSE '()' END)",
        {{"type", Sql::trusted(format_type_be_qualified(start_.type.base().type))}, {"range", range()}});
}

} // namespace cdc::store
