#include "model/dimension/stand_ins.hpp"

#include "core/names.hpp"
#include "model/dimension/description.hpp"
#include "model/dimension/tree_columns.hpp"
#include "model/dimension/versions.hpp"
#include "pg/error.hpp"
#include "model/base/moving_time.hpp"

namespace cdc::model {
namespace {

std::optional<TimestampTz> time_argument(const Request& request, StringView name) {
    return request.arguments.has(name)
               ? std::optional(DatumGetTimestampTz(pg::from_text(TIMESTAMPTZOID, request.arguments.text(name))))
               : std::nullopt;
}

// The constant has no type, since an adopted table may have a timestamp column, which then takes the time in UTC.
Sql time_constant(Cell time) {
    return time.isnull ? Sql("NULL") : Sql(Literal{catalog::canonical_text({TIMESTAMPTZOID, time.value})});
}

bool has_column(const StarDimension& dimension, const String& name) {
    return get_attnum(dimension.table, name.c_str()) != InvalidAttrNumber;
}

// The columns of named trees and of deeper levels come only as the data calls for them.
Strings settable_columns(const Definition& definition, const StarDimension& dimension) {
    Strings names = dimension.attributes;
    for (const StarHierarchy& hierarchy : dimension.hierarchies) {
        if (hierarchy.tree && definition.inputs.front().find_value(tree_value::tree) == nullptr) {
            names.push_back(hierarchy.levels.front());
        }
    }
    return names;
}

pg::Value unknown_values(const Definition& definition) {
    return {JSONBOID,
            pg::from_text(JSONBOID, definition.settings.unknown.empty() ? String("{}") : definition.settings.unknown)};
}

// In an adopted table, the columns that `unknown` doesn't name keep what their owner put there.
void set_unknown_values(const catalog::Object& dimension, const Definition& definition,
                        const StarDimension& described) {
    const Strings settable = settable_columns(definition, described);
    const pg::Value values = unknown_values(definition);
    Strings given;
    for (const pg::Row& row : pg::query("SELECT jsonb_object_keys($1)", {values})) {
        if (!contains(settable, given.emplace_back(row.get<String>(0)))) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN,
                     text("unknown names \"{}\", which is not an attribute of {}", given.back(), dimension.display()),
                     {.hint = settable.empty() ? String() : text("It can have values for {}.", join(settable))});
        }
    }
    for (const pg::Column& column : pg::columns_of(described.table)) {
        const bool is_given = contains(given, column.name);
        if (!is_given && (definition.state.adopted_at || !contains(settable, column.name))) {
            continue;
        }
        if (is_given && reads_clock(column.type.type) &&
            names_moving_time(pg::query("SELECT $1 ->> $2", {values, column.name}).front().get<String>(0))) {
            pg::fail(ERRCODE_INVALID_DATETIME_FORMAT,
                     text("the value in unknown for column \"{}\" is not a fixed date or time", column.name));
        }
        const Sql statement =
            sql(is_given ? "UPDATE {table} SET {name} = (SELECT {name} FROM jsonb_to_record($1) u "
                           "({declaration})) WHERE {key} = 0"
                         : "UPDATE {table} SET {name} = NULL WHERE {key} = 0 AND num_nulls({name}) = 0",
                {{"table", pg::name_of(described.table)},
                 {"name", Identifier{column.name}},
                 {"declaration", column.declaration()},
                 {"key", Identifier{described.key}}});
        ErrorData* error = pg::attempt([&] { pg::execute(statement, {values}); });
        if (error != nullptr && ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION) {
            pg::fail(error->sqlerrcode, text("the value in unknown doesn't fit column \"{}\" of {}: {}", column.name,
                                             dimension.display(), error->message));
        }
        if (error != nullptr) {
            ReThrowError(error);
        }
    }
}

bool insert_unknown(const Definition& definition, const StarDimension& dimension) {
    const Sql key = sql("SELECT 0 WHERE NOT EXISTS (SELECT FROM {table} WHERE {key} = 0)",
                        {{"table", pg::name_of(dimension.table)}, {"key", Identifier{dimension.key}}});
    return pg::execute(member_insertion(definition, dimension, key, Vector<Sql>(dimension.business_key.size(), "NULL"),
                                        "OK")) > 0;
}

void set_open_period(const Definition& definition, const StarDimension& dimension) {
    pg::execute(sql(R"(
        UPDATE {table} SET ({start}, {end}) = ({open_start}, {open_end})
        WHERE ({key} = 0 AND {is_own} OR {is_inferred}) AND ({start} <> {open_start} OR {end} IS DISTINCT FROM {open_end}))",
                    {{"table", pg::name_of(dimension.table)},
                     {"start", Identifier{dimension.start_date}},
                     {"end", Identifier{definition.housekeeping_name("end_date")}},
                     {"open_start", time_constant(int64_cell(open_start_of(definition)))},
                     {"open_end", time_constant(open_end_of(definition))},
                     {"key", Identifier{dimension.key}},
                     {"is_own", definition.state.adopted_at ? Sql(Identifier{dimension.start_date}) + " = '-infinity'"
                                                            : Sql("true")},
                     {"is_inferred", is_inferred(definition, dimension)}}));
}

} // namespace

void define_open_period(const Request& request, Definition& definition) {
    const TimestampTz now = GetCurrentTimestamp();
    definition.settings.open_end = time_argument(request, "open_end");
    if (definition.settings.open_end.value_or(DT_NOEND) <= now) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "open_end must be NULL or in the future");
    }
    const TimestampTz start = time_argument(request, "open_start").value_or(DT_NOEND);
    if (start >= now) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "open_start must be in the past, and not NULL");
    }
    definition.settings.open_start = start == DT_NOBEGIN ? std::nullopt : std::optional(start);
}

void define_unknown(const Request& request, Definition& definition) {
    const String values = request.arguments.text("unknown");
    if (!values.empty() && !values.view().starts_with('{')) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "unknown must be a JSON object",
                 {.hint = R"(Give a value for each column that needs one, as in '{"name": "Unknown"}'.)"});
    }
    definition.settings.unknown = values;
}

TimestampTz open_start_of(const Definition& definition) {
    return definition.settings.open_start.value_or(DT_NOBEGIN);
}

// An adopted table may lack record_status, and then has no open_start.
Sql is_inferred(const Definition& definition, const StarDimension& dimension) {
    const String status = definition.housekeeping_name("record_status");
    return sql(has_column(dimension, status) ? "({key} > {last_adopted} AND {status} = 'INFERRED')"
                                             : "({key} > {last_adopted} AND {start} = '-infinity')",
               {{"key", Identifier{dimension.key}},
                {"last_adopted", definition.state.last_adopted_key},
                {"status", Identifier{status}},
                {"start", Identifier{dimension.start_date}}});
}

// An adopted table has only some of the columns.
Sql member_insertion(const Definition& definition, const StarDimension& dimension, const Sql& key,
                     const Vector<Sql>& business_key, const char* status) {
    Strings names = dimension.business_key;
    Vector<Sql> values = business_key;
    const auto set = [&](const String& default_name, const Sql& value) {
        if (const String name = definition.housekeeping_name(default_name); has_column(dimension, name)) {
            names.push_back(name);
            values.push_back(value);
        }
    };
    set(key_column_for(definition.stem), "n");
    if (!dimension.is_date) {
        set(generated_name("", definition.stem, "_durable_key"), "n");
        set("start_date", time_constant(int64_cell(open_start_of(definition))));
        set("end_date", time_constant(open_end_of(definition)));
        set("is_current", "true");
        set("version", "1");
        set("record_status", Literal{status});
    }
    return sql("INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {values} FROM ({key}) k (n)",
               {{"table", pg::name_of(dimension.table)},
                {"names", column_list(names)},
                {"values", join(values)},
                {"key", key}});
}

void add_unknown_member(const catalog::Object& dimension) {
    const Definition definition = Definition::of(dimension);
    const StarDimension described = describe_dimension(dimension);
    const pg::RunAs owner(pg::owner_of(described.table));
    owner.settings().pin_formats();
    if (insert_unknown(definition, described) && !definition.settings.unknown.empty()) {
        set_unknown_values(dimension, definition, described);
    }
}

void conform_stand_ins(const catalog::Object& dimension) {
    const Definition definition = Definition::of(dimension);
    const StarDimension described = describe_dimension(dimension);
    const pg::RunAs owner(pg::owner_of(described.table));
    owner.settings().pin_formats();
    if (definition.settings.open_start && !has_column(described, definition.housekeeping_name("record_status"))) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("{} needs a column record_status to have an open_start", dimension.display()),
                 {.detail = "Without it, only a start of -infinity marks an inferred member."});
    }
    if (!definition.settings.unknown.empty()) {
        insert_unknown(definition, described);
    }
    set_unknown_values(dimension, definition, described);
    if (!described.is_date) {
        set_open_period(definition, described);
    }
}

} // namespace cdc::model
