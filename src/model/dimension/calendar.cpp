#include "model/dimension/calendar.hpp"

#include "model/kind/kinds.hpp"
#include "model/engine/query_table.hpp"
#include "pg/error.hpp"
#include "model/dimension/stand_ins.hpp"

extern "C" {
#include "utils/datetime.h"
}

namespace cdc::model {
namespace {

// A mistyped year must not add millions of days.
constexpr int max_days_between = 20 * 366;
constexpr int all_days = 9999 * 366;

struct CalendarColumn {
    const char* name;
    Oid type;
    const char* value; // from the day `d`, the timestamp `t`, and `f`, which is as far into its year as `d` is into the
                       // fiscal one
};

constexpr std::array<CalendarColumn, 15> calendar{{{"date", DATEOID, "d"},
                                                   {"year", INT4OID, "extract(year FROM d)"},
                                                   {"quarter", INT4OID, "extract(quarter FROM d)"},
                                                   {"month", INT4OID, "extract(month FROM d)"},
                                                   {"day", INT4OID, "extract(day FROM d)"},
                                                   {"iso_year", INT4OID, "extract(isoyear FROM d)"},
                                                   {"iso_week", INT4OID, "extract(week FROM d)"},
                                                   {"day_of_week", INT4OID, "extract(isodow FROM d)"},
                                                   {"day_of_year", INT4OID, "extract(doy FROM d)"},
                                                   {"month_name", TEXTOID, "to_char(t, 'FMMonth')"},
                                                   {"day_name", TEXTOID, "to_char(t, 'FMDay')"},
                                                   {"is_weekend", BOOLOID, "extract(isodow FROM d) > 5"},
                                                   {"fiscal_year", INT4OID, "extract(year FROM f)"},
                                                   {"fiscal_quarter", INT4OID, "extract(quarter FROM f)"},
                                                   {"fiscal_month", INT4OID, "extract(month FROM f)"}}};

// The days that the table has already stay, since facts may refer to them.
class Calendar final : public Design, public QueryTable {
public:
    Calendar(const Definition& definition, const catalog::Object* model) : definition_(definition), model_(model) {
        stages.push_back(stage());
        layout.comment = "A date dimension that pg_cdc keeps";
        layout.primary_key = layout.add_housekeeping(definition, key_column_for(definition.stem), INT4OID);
        for (const CalendarColumn& column : calendar) {
            layout.add_housekeeping(definition, column.name, column.type);
        }
        layout.key = {1};
        layout.columns[0].is_journaled = layout.columns[1].is_journaled = true;
    }

    // Of a query for rows, those that pass the filter or meet a condition.
    Sql wanted_rows(const Sql& rows, const Sql& is_needed = "false") const {
        const String filter = definition_.settings.filter;
        return sql("SELECT * FROM ({rows}) r ({columns}) WHERE {is_needed} OR {filter}",
                   {{"rows", rows},
                    {"columns", column_list(layout.present_names())},
                    {"is_needed", is_needed},
                    {"filter", filter.empty() ? Sql("true") : Sql::trusted(filter)}});
    }

private:
    Vector<Sql> keys(const Extent& extent) override {
        if (!extent.is_everything()) {
            return {};
        }
        const Sql first = bound(definition_.settings.first_day, "least", "min");
        const Sql days = sql("SELECT r.* FROM generate_series(0, {last} - {first}) n, LATERAL ({row}) r",
                             {{"first", first},
                              {"last", bound(definition_.settings.last_day, "greatest", "max")},
                              {"row", calendar_row(definition_, "(" + first + " + n)")}});
        return {sql("SELECT {date}, timestamptz '-infinity' FROM ({days}) days",
                    {{"date", Identifier{layout.name(layout.key.front())}}, {"days", wanted_rows(days)}})};
    }

    Sql rows_of_key() const override {
        return calendar_row(definition_, column_of("k", layout.name(layout.key.front())));
    }

    // The first or the last day that must be there.
    Sql bound(const String& declared, const Sql& extreme, const Sql& aggregate) const {
        const Sql day = Sql("date ") + Literal{declared};
        return !definition_.settings.is_contiguous ? day
                                                   : sql("{extreme}({day}, (SELECT {aggregate}({date}) FROM {table}))",
                                                         {{"extreme", extreme},
                                                          {"day", day},
                                                          {"aggregate", aggregate},
                                                          {"date", Identifier{layout.name(layout.key.front())}},
                                                          {"table", pg::name_of(table_of(*model_))}});
    }

    const Definition& definition_;
    const catalog::Object* model_; // null while it is being declared
};

void define_calendar(const Declaration& declaration, Definition& definition) {
    Vector<DateADT> days;
    Settings& settings = definition.settings;
    settings.first_day = declaration.request.required("first_day");
    settings.last_day = declaration.request.required("last_day");
    settings.fiscal_year_start = pg_strtoint32(declaration.request.required("fiscal_year_start").c_str());
    for (const auto& [argument, day] : {std::pair{"first_day", settings.first_day}, {"last_day", settings.last_day}}) {
        days.push_back(DatumGetDateADT(pg::from_text(DATEOID, day)));
        if (!date_key(days.back())) {
            pg::fail(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, text("{} must be in the years 1 to 9999", argument));
        }
    }
    if (days.front() > days.back()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "first_day must not be after last_day");
    }
    if (const int32 month = settings.fiscal_year_start; month < 1 || month > MONTHS_PER_YEAR) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "fiscal_year_start must be a month, from 1 to 12");
    }
    settings.is_contiguous = declaration.request.required_flag("contiguous");
    if (settings.is_contiguous && declaration.request.arguments.has("filter")) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a contiguous date dimension cannot have a filter");
    }
    define_unknown(declaration.request, definition);
    definition.key_names = {definition.housekeeping_name("date")};
    Vector<pg::Column> columns;
    const Calendar design(definition, nullptr);
    for (const LayoutColumn& column : design.layout.columns) {
        columns.push_back({.name = column.field.name, .type = column.field.type});
    }
    declaration.request.define_filter(definition, declaration.table, columns);
}

Design* design_calendar(const catalog::Object& model, const Definition& definition) {
    return pg::make<Calendar>(definition, &model);
}

} // namespace

const Kind date_dimension_kind{.name = "date dimension", .define = define_calendar, .design = design_calendar};

// A fiscal year has the number of the year in which it ends.
Sql calendar_row(const Definition& definition, const Sql& day) {
    const auto value = [](const CalendarColumn& column) { return cast_to(Sql::trusted(column.value), {column.type}); };
    return sql(
        R"(
        SELECT to_char(t, 'YYYYMMDD')::int, {values}
        FROM (SELECT {day} AS d, {day}::timestamp AS t, {day} + make_interval(months => {shift}) AS f) one_day)",
        {{"values", join_each(calendar, value)},
         {"day", day},
         {"shift", (13 - definition.settings.fiscal_year_start) % 12}});
}

Strings calendar_columns() {
    Strings names;
    for (const CalendarColumn& column : calendar) {
        names.emplace_back(column.name);
    }
    return names;
}

std::optional<int32> date_key(DateADT day) {
    if (DATE_NOT_FINITE(day)) {
        return std::nullopt;
    }
    int year = 0;
    int month = 0;
    int day_of_month = 0;
    j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
    return year < 1 || year > 9999 ? std::nullopt : std::optional(year * 10000 + month * 100 + day_of_month);
}

void extend_calendar(const catalog::Object& dimension, DateADT day) {
    const Definition definition = Definition::of(dimension);
    const pg::RunAs owner(catalog::owner_of(dimension));
    const Calendar design(definition, &dimension);
    const Sql table = pg::name_of(table_of(dimension));
    const Sql date = Identifier{definition.key_names.front()};
    const Sql gap = sql(R"(
        SELECT r.*
        FROM (SELECT coalesce((SELECT max({date}) + 1 FROM {table} WHERE {date} <= $1 HAVING $1 - max({date}) <= {most}), $1) AS first,
                     coalesce((SELECT min({date}) - 1 FROM {table} WHERE {date} >= $1 HAVING min({date}) - $1 <= {most}), $1) AS last) gap,
             generate_series(0, last - first) n, LATERAL ({row}) r)",
                        {{"table", table},
                         {"date", date},
                         {"most", definition.settings.is_contiguous ? all_days : max_days_between},
                         {"row", calendar_row(definition, "(first + n)")}});
    pg::execute(sql("INSERT INTO {table} ({columns}) {rows}", {{"table", table},
                                                               {"columns", column_list(design.layout.present_names())},
                                                               {"rows", design.wanted_rows(gap, date + " = $1")}}),
                {pg::Value(DATEOID, DateADTGetDatum(day))});
}

} // namespace cdc::model
