#include "job/file/header.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"
#include "core/ascii.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace cdc::job {
namespace {

// How far a misplaced header is looked for, to name its line in the error.
constexpr int longest_title = 20;

// How many rows show whether the file's rows end in a delimiter.
constexpr int sampled_rows = 20;

Strings keys_in(const LineReader& lines) {
    Strings keys;
    for (const char* field : lines.fields()) {
        keys.push_back(key_of_header(field == nullptr ? "" : field));
    }
    return keys;
}

// The fields whose heading is a column's name. If there are none, those whose heading would be cut to that name.
Vector<std::size_t> fields_named(const Strings& keys, const pg::Column& column) {
    const String key = key_of_header(column.name);
    Vector<std::size_t> exact;
    Vector<std::size_t> longer;
    for (std::size_t i = 0; i < keys.size(); ++i) {
        if (keys[i] == key) {
            exact.push_back(i);
        } else if (keys[i].view().starts_with(key.view()) &&
                   column.name.size() + pg_encoding_mblen(GetDatabaseEncoding(), keys[i].c_str() + key.size()) >
                       max_name_bytes) {
            longer.push_back(i);
        }
    }
    return exact.empty() ? longer : exact;
}

std::size_t count_named(const Strings& keys, const Vector<pg::Column>& columns) {
    return std::count_if(columns.begin(), columns.end(),
                         [&](const pg::Column& column) { return !fields_named(keys, column).empty(); });
}

bool names_all(const Strings& keys, const Vector<pg::Column>& columns) {
    return count_named(keys, columns) == columns.size();
}

// Visits the next few records, passing over bad rows. Any other error ends the visit.
void look_ahead(LineReader& lines, int records, FunctionRef<void()> visit) {
    bool has_more = true;
    for (int i = 0; i < records && has_more; ++i) {
        if (pg::attempt([&] { has_more = lines.next(); }) != nullptr) {
            has_more = lines.is_at_bad_row();
        } else if (has_more) {
            visit();
        }
    }
}

// The fields of a record as they are written, with their quotes.
Vector<StringView> written_fields(StringView record, const Dialect& dialect) {
    Vector<StringView> fields;
    std::size_t start = 0;
    bool is_quoted = false;
    for (std::size_t i = 0; i < record.size(); ++i) {
        if (is_quoted && record[i] == dialect.escape && i + 1 < record.size() &&
            (record[i + 1] == dialect.quote || record[i + 1] == dialect.escape)) {
            ++i;
        } else if (record[i] == dialect.quote) {
            is_quoted = !is_quoted;
        } else if (record[i] == dialect.delimiter && !is_quoted) {
            fields.push_back(record.substr(start, i - start));
            start = i + 1;
        }
    }
    fields.push_back(record.substr(start));
    return fields;
}

// A blank within quotes belongs to the value.
bool has_padding(const Vector<StringView>& written, StringView null_string) {
    return written.size() > 1 && std::all_of(written.begin() + 1, written.end(), [&](StringView field) {
               return field == null_string || field.starts_with(' ');
           });
}

String excerpt_of(StringView record) {
    constexpr int longest = 200;
    return record.substr(0, pg_mbcliplen(record.data(), static_cast<int>(record.size()), longest));
}

[[noreturn]] void refuse_layout(const String& message, const pg::Advice& advice = {}) {
    pg::fail(ERRCODE_BAD_COPY_FILE_FORMAT, message, advice);
}

} // namespace

Header::Header(const Format& format, LineReader& lines) : format_(format) {
    if (!format.header) {
        for (const pg::Column& column : format.columns) {
            places_.push_back(named_fields_++);
            keys_.push_back(column.name);
        }
        return;
    }
    bool has_header = false;
    if (ErrorData* error = pg::attempt([&] { has_header = lines.next(); })) {
        if (lines.is_at_bad_row()) {
            refuse_title(lines);
        }
        ReThrowError(error);
    }
    if (!has_header) {
        refuse_layout(format.skip_footer > 0 ? "the file ends before its header: is skip_rows or skip_footer too high?"
                      : format.skip_rows > 0 ? "the file ends before its header: is skip_rows too high?"
                                             : "the file is empty, without even a header");
    }
    if (lines.fields().size() > MaxTupleAttributeNumber) {
        pg::fail(ERRCODE_TOO_MANY_COLUMNS, text("the header has more than {} columns", MaxTupleAttributeNumber));
    }
    keys_ = keys_in(lines);
    record_ = lines.record();
    is_padded_ = has_padding(written_fields(lines.record(), format.dialect()), format.null_string);
    for (const pg::Column& column : format.columns) {
        const Vector<std::size_t> fields = fields_named(keys_, column);
        if (fields.empty()) {
            refuse(lines, column);
        }
        if (fields.size() > 1) {
            refuse_layout(text("the header has column \"{}\" twice: should the format go by position, with header => "
                               "false and skip_rows => {}?",
                               column.name, lines.line()));
        }
        places_.push_back(fields.front());
    }
    named_fields_ =
        keys_.rend() - std::find_if(keys_.rbegin(), keys_.rend(), [](const String& key) { return !key.empty(); });
}

void Header::refuse(LineReader& lines, const pg::Column& missing) const {
    const pg::Advice advice{.detail = text("The header reads: {}", excerpt_of(record_))};
    const String delimiter = delimiter_advice(lines);
    refuse_title(lines);
    if (!delimiter.empty()) {
        refuse_layout(text("the header has one column: {}", delimiter), advice);
    }
    refuse_layout(text("the header has no column \"{}\"{}", missing.name,
                       count_named(keys_, format_.columns) > 0
                           ? ": are the format's columns the file's?"
                           : ", nor any other: are header, skip_rows and encoding right?"),
                  advice);
}

// An error if the header stands further down.
void Header::refuse_title(LineReader& lines) const {
    look_ahead(lines, longest_title, [&] {
        if (names_all(keys_in(lines), format_.columns)) {
            refuse_layout(text("the header is on line {}: should skip_rows be {}?", lines.line(), lines.line() - 1));
        }
    });
}

String Header::delimiter_advice(const LineReader& lines) const {
    const char other = other_delimiter(lines.record(), format_.delimiter.front());
    return other == 0 || lines.fields().size() > 1 ? String() : delimiter_question(other);
}

// The fewest fields that one of the first complete rows has. Only if all rows end in a delimiter is that delimiter
// harmless: in a single row, the empty field may be a last column that a delimiter outside quotes has pushed along.
std::size_t Header::usual_width(const String& path) {
    if (!usual_width_) {
        LineReader sample(format_, path);
        std::optional<std::size_t> fewest;
        look_ahead(sample, format_.header ? 1 : 0, [] {});
        look_ahead(sample, sampled_rows, [&] {
            if (const std::size_t width = sample.fields().size(); width >= keys_.size()) {
                fewest = std::min(width, fewest.value_or(width));
            }
        });
        sample.close();
        usual_width_ = fewest.value_or(keys_.size());
    }
    return *usual_width_;
}

bool Header::is_exact() const {
    return keys_.size() == places_.size() && std::is_sorted(places_.begin(), places_.end());
}

void Header::check(const LineReader& lines, bool is_first_row) {
    const std::span<char*> fields = lines.fields();
    if (fields.size() < named_fields_ || (fields.size() > keys_.size() && fields.size() > usual_width(lines.path()))) {
        const String delimiter = delimiter_advice(lines);
        refuse_layout(text("the row has {} field{}, not {}: {}", fields.size(), fields.size() == 1 ? "" : "s",
                           keys_.size(),
                           !delimiter.empty() ? delimiter.c_str()
                           : fields.size() < keys_.size()
                               ? "is it cut short, or a note that skip_rows or skip_footer should leave out?"
                               : "is there a delimiter too many, or one outside quotes?"));
    }
    for (std::size_t i = named_fields_; i < fields.size(); ++i) {
        if (fields[i] != nullptr && !trimmed(fields[i]).empty()) {
            refuse_layout(text("field {} has a value but no header: is there a delimiter outside quotes?", i + 1));
        }
    }
    if (format_.header && fields.size() > 1 && lines.record() == record_.view()) {
        refuse_layout("the row repeats the header");
    }
    if (!format_.header && is_first_row && names_all(keys_in(lines), format_.columns)) {
        refuse_layout("the row holds the names of the columns: should the format have header => true?");
    }
}

void Header::remove_padding(const LineReader& lines) const {
    if (!is_padded_) {
        return;
    }
    const Vector<StringView> written = written_fields(lines.record(), format_.dialect());
    const std::span<char*> fields = lines.fields();
    if (written.size() != fields.size() || !has_padding(written, format_.null_string)) {
        return;
    }
    for (std::size_t i = 1; i < fields.size(); ++i) {
        const bool is_null = fields[i] == nullptr || written[i].substr(1) == format_.null_string.view();
        fields[i] = is_null ? nullptr : fields[i] + 1;
    }
}

} // namespace cdc::job
