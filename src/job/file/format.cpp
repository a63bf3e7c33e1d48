#include "job/file/format.hpp"

#include "core/fields.hpp"
#include "core/names.hpp"
#include "job/file/cells.hpp"
#include "job/context/options.hpp"
#include "job/context/variables.hpp"
#include "pg/statement.hpp"
#include "generated/generate.hpp"
#include "core/ascii.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "commands/copy.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/formatting.h"
}

namespace cdc::job {
namespace {

constexpr const char* reader_prefix = "read_";

// A name as the server keeps it.
String clipped_name(const String& name) {
    return name.view().substr(0, pg_mbcliplen(name.c_str(), static_cast<int>(name.size()), max_name_bytes));
}

Map<String, String> date_formats_of(const catalog::Object& object) {
    const String json = object.options.text("date_formats");
    if (!json.empty() && json.front() != '{') {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "date_formats must be a JSON object",
                 {.hint = R"(Write it like '{"booked": "DD.MM.YYYY"}'.)"});
    }
    Map<String, String> patterns;
    for (const auto& [column, pattern] : values_from_json(json)) {
        patterns.emplace(clipped_name(column), pattern.value_or(""));
    }
    return patterns;
}

void check_marks(const catalog::Object& object) {
    const String decimal = require_one_of(object, "decimal_mark", {".", ","});
    if (object.options.has("thousands_mark") &&
        require_one_of(object, "thousands_mark", {",", ".", " ", "'"}) == decimal) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("thousands_mark and decimal_mark cannot both be '{}'", decimal),
                 {.hint = text("Pass decimal_mark => '{}' too.", decimal == "." ? "," : ".")});
    }
}

void check_spelling(const Format& format) {
    if (pg_char_to_encoding(format.copy_encoding().c_str()) < 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("there is no encoding \"{}\"", format.encoding),
                 {.hint = "Use UTF-16 or one that COPY knows, such as UTF8, WIN1252 or LATIN1."});
    }
    ProcessCopyOptions(nullptr, nullptr, true, format.copy_options());
    if (format.escape && format.quote.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "escape needs a quote, since it only counts within quotes");
    }
    if (format.escape && (*format.escape == format.delimiter || count_line_ends(*format.escape) > 0)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "escape cannot be the delimiter or a line end");
    }
}

void check_date_formats(const Format& format, const Vector<pg::Column>& columns) {
    if (!format.date_format.empty()) {
        check_date_format(format.date_format, "date_format");
    }
    for (const auto& [name, pattern] : format.date_formats) {
        const pg::Column* column = pg::find_column(columns, name);
        if (column == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("date_formats names \"{}\", which is not among the columns", name));
        }
        if (!holds_dates(column->type)) {
            pg::fail(ERRCODE_DATATYPE_MISMATCH,
                     text("date_formats names column \"{}\", which is not a date or a timestamp", name));
        }
        if (!pattern.empty()) {
            check_date_format(pattern, "the date_formats pattern");
        }
    }
}

void require_distinct_headers(const Vector<pg::Column>& columns) {
    Map<String, String> seen;
    for (const pg::Column& column : columns) {
        if (const auto [other, is_new] = seen.emplace(key_of_header(column.name), column.name); !is_new) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN,
                     text("a header cannot tell columns \"{}\" and \"{}\" apart", other->second, column.name));
        }
    }
}

bool same_columns(const Vector<pg::Column>& a, const Vector<pg::Column>& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const pg::Column& left, const pg::Column& right) {
        return left.name == right.name && left.type == right.type;
    });
}

QualifiedName reader_name(const catalog::Object& object) {
    return {catalog::schema, String(reader_prefix) + lower_case(object.name)};
}

QualifiedName row_type_name(const catalog::Object& object) {
    return {catalog::schema, generated_name("", reader_name(object).name, "_row")};
}

// The function is inlined, and a call in a select list hands over each row as it is read.
void define_reader(const catalog::Object& object, Oid rows) {
    generated::define_function(
        rows, reader_name(object), "path text", "STABLE",
        sql("SELECT (f.r).* FROM (SELECT cdc.file_rows(NULL::{type}, $1) AS r) f", {{"type", pg::name_of(rows)}}),
        text("the rows of a file on the server that has {}", object.display()));
}

// A restore of the schema alone leaves the reader and its type, which users' views may call.
void take_leftover_reader(const catalog::Object& object) {
    const Oid rows = pg::find_relation(row_type_name(object));
    if (get_rel_relkind(rows) == RELKIND_COMPOSITE_TYPE && catalog::uses_of(rows).empty() &&
        pg::acts_for(pg::owner_of(rows)) && catalog::find_relation(object.id, row_type_role) == InvalidOid) {
        catalog::add_relation(object.id, row_type_role, rows);
        generated::set_owner(rows, object.declared_owner);
        define_reader(object, rows);
        generated::set_function_owner(generated::function_returning(rows), object.declared_owner);
    }
}

void create_reader(const catalog::Object& object, const Vector<pg::Column>& columns) {
    const QualifiedName function = reader_name(object);
    if (function.name.size() > max_name_bytes) {
        pg::fail(ERRCODE_NAME_TOO_LONG, text("the name of a file format can have at most {} bytes",
                                             max_name_bytes - std::strlen(reader_prefix)));
    }
    const QualifiedName type = row_type_name(object);
    generated::require_free_name(type, "Choose another name for the format.");
    const Sql declarations = join_each(columns, [](const pg::Column& column) { return column.declaration(); });
    const Oid rows = generated::create_relation(
        object.id, row_type_role, object.declared_owner, type,
        sql("CREATE TYPE {type} AS ({columns})", {{"type", type}, {"columns", declarations}}),
        text("pg_cdc: a row of {}", object.display()));
    define_reader(object, rows);
}

} // namespace

Format::Format(const catalog::Object& object)
    : delimiter(object.options.text("delimiter")), header(object.options.flag("header")),
      skip_rows(integer_option(object, "skip_rows").value_or(0)),
      skip_footer(integer_option(object, "skip_footer").value_or(0)), encoding(object.options.text("encoding")),
      quote(object.options.text("quote")), escape(text_option(object, "escape")),
      null_string(object.options.text("null_string")), date_format(object.options.text("date_format")),
      date_formats(date_formats_of(object)), marks{*object.options.text("decimal_mark").c_str(),
                                                   *object.options.text("thousands_mark").c_str()},
      escape_formulas(object.options.flag("escape_formulas")) {
    if (delimiter == "\\t") {
        delimiter = "\t";
    }
    if (const Oid type = catalog::find_relation(object.id, row_type_role); type != InvalidOid) {
        columns = pg::columns_of(type);
    }
}

List* Format::copy_options() const {
    List* options = NIL;
    const auto add = [&](const char* name, const String& value) {
        options = lappend(options,
                          makeDefElem(pstrdup(name), reinterpret_cast<Node*>(makeString(pstrdup(value.c_str()))), -1));
    };
    add("format", "csv");
    add("delimiter", delimiter);
    add("quote", quote.empty() ? String() += dialect().quote : quote);
    if (escape) {
        add("escape", *escape);
    }
    add("null", null_string);
    add("encoding", copy_encoding());
    return options;
}

Dialect Format::dialect() const {
    const char quote_character = quote.empty() ? '\x01' : quote.front();
    return {*delimiter.c_str(), quote_character, escape ? *escape->c_str() : quote_character};
}

// As in the names that COPY knows, case and punctuation don't matter.
String Format::utf16() const {
    for (const char* name : {"UTF-16", "UTF-16LE", "UTF-16BE"}) {
        if (header_key(lower_case(encoding)) == header_key(lower_case(name))) {
            return name;
        }
    }
    return {};
}

String Format::date_format_of(const String& column) const {
    const auto own = date_formats.find(column);
    return own == date_formats.end() ? date_format : own->second;
}

void define_format(const catalog::Object& object) {
    const Format format(object);
    check_marks(object);
    check_spelling(format);
    const Vector<pg::Column> columns = pg::parse_column_definitions(object.options.text("columns"));
    check_date_formats(format, columns);
    if (object.options.flag("header")) {
        require_distinct_headers(columns);
    }
    take_leftover_reader(object);
    if (!same_columns(columns, Format(object).columns)) {
        generated::drop_relations(catalog::relations_of(object.id), false);
        create_reader(object, columns);
    }
}

void refresh_reader(const catalog::Object& object) {
    if (const Oid rows = catalog::find_relation(object.id, row_type_role);
        rows != InvalidOid && generated::function_returning(rows) != InvalidOid) {
        define_reader(object, rows);
    }
}

String key_of_header(StringView header) {
    return header.empty() ? String() : header_key(str_tolower(header.data(), header.size(), DEFAULT_COLLATION_OID));
}

} // namespace cdc::job
