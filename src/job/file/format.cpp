#include "job/file/format.hpp"

#include "core/fields.hpp"
#include "core/names.hpp"
#include "job/file/cells.hpp"
#include "job/context/options.hpp"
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

void check_spelling(const catalog::Object& object) {
    const Format format(object);
    require_one_of(object, "decimal_mark", {".", ","});
    if (pg_char_to_encoding(format.encoding.c_str()) < 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("there is no encoding \"{}\"", format.encoding),
                 {.hint = "Use one that COPY knows, such as UTF8, WIN1252 or LATIN1."});
    }
    ProcessCopyOptions(nullptr, nullptr, true, format.copy_options());
    if (!format.date_format.empty()) {
        check_date_format(format.date_format);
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
      skip_rows(integer_option(object, "skip_rows").value_or(0)), encoding(object.options.text("encoding")),
      quote(object.options.text("quote")), null_string(object.options.text("null_string")),
      date_format(object.options.text("date_format")),
      decimal_mark(object.options.text("decimal_mark") == "," ? ',' : '.'),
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
    add("quote", quote.empty() ? String() += effective_quote() : quote);
    add("null", null_string);
    add("encoding", encoding);
    return options;
}

void define_format(const catalog::Object& object) {
    check_spelling(object);
    const Vector<pg::Column> columns = pg::parse_column_definitions(object.options.text("columns"));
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
