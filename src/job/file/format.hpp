// A file format: how delimited text is spelled, and which columns it has.
#pragma once

#include "catalog/object.hpp"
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

    // What COPY takes for the quote, since COPY needs a quote character even where the format has none.
    char effective_quote() const { return quote.empty() ? '\x01' : quote.front(); }

    Vector<pg::Column> columns;
    String delimiter = ",";
    bool header = true;
    int64 skip_rows = 0;
    String encoding = "UTF8";
    String quote = "\"";
    String null_string;
    String date_format;
    char decimal_mark = '.';
    bool escape_formulas = true;
};

// Checks a format's options, and gives it a function cdc.read_<name> with its columns.
void define_format(const catalog::Object& object);

// Gives the function cdc.read_<name>, if it exists, the definition of this version.
void refresh_reader(const catalog::Object& object);

// What a column is recognized by in a header.
String key_of_header(StringView header);

} // namespace cdc::job
