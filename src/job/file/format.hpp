// A file format: how delimited text is spelled, and which columns it has.
#pragma once

#include "catalog/object.hpp"
#include "core/fields.hpp"
#include "core/number_text.hpp"
#include "pg/relation.hpp"

namespace cdc::job {

// The composite type of a format's rows. The type also stands for the function that returns those rows.
inline constexpr const char* row_type_role = "row type";

struct Format {
    // Comma-separated UTF-8 with a header, and no columns yet.
    Format() = default;
    explicit Format(const catalog::Object& object);

    // The format as options of COPY, without the header, which is handled apart.
    List* copy_options() const;

    // COPY needs a quote character even where the format has none, and then gets one that text doesn't hold.
    Dialect dialect() const;

    // iconv's name for the encoding if that is a kind of UTF-16, and otherwise empty. COPY sees such a file as UTF-8.
    String utf16() const;
    String copy_encoding() const { return utf16().empty() ? encoding : "UTF8"; }

    // The pattern of a column's dates. Empty if the column has none.
    String date_format_of(const String& column) const;

    Vector<pg::Column> columns;
    String delimiter = ",";
    bool header = true;
    int64 skip_rows = 0;
    int64 skip_footer = 0;
    String encoding = "UTF8";
    String quote = "\"";
    std::optional<String> escape;
    String null_string;
    String date_format;
    Map<String, String> date_formats; // by column
    NumberMarks marks;
    bool escape_formulas = true;
};

// Checks a format's options, and gives it a function cdc.read_<name> with its columns.
void define_format(const catalog::Object& object);

// Gives the function cdc.read_<name>, if it exists, the definition of this version.
void refresh_reader(const catalog::Object& object);

// What a column is recognized by in a header.
String key_of_header(StringView header);

} // namespace cdc::job
