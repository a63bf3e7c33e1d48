#include "job/file/header.hpp"

#include "core/fields.hpp"
#include "pg/error.hpp"
#include "core/ascii.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace cdc::job {
namespace {

// How far a misplaced header is looked for, to name its line in the error.
constexpr int longest_title = 20;

Strings keys_in(const LineReader& lines) {
    Strings keys;
    for (const char* field : lines.fields()) {
        keys.push_back(key_of_header(field == nullptr ? "" : field));
    }
    return keys;
}

bool names_all(const Strings& keys, const Vector<pg::Column>& columns) {
    return std::all_of(columns.begin(), columns.end(),
                       [&](const pg::Column& column) { return contains(keys, key_of_header(column.name)); });
}

bool has_padding(std::span<char*> fields) {
    return std::all_of(fields.begin() + 1, fields.end(),
                       [](const char* field) { return field == nullptr || *field == ' '; });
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
    if (!lines.next()) {
        refuse_layout(format.skip_rows > 0 ? "the file ends before its header: is skip_rows too high?"
                                           : "the file is empty, without even a header");
    }
    if (lines.fields().size() > MaxTupleAttributeNumber) {
        pg::fail(ERRCODE_TOO_MANY_COLUMNS, text("the header has more than {} columns", MaxTupleAttributeNumber));
    }
    keys_ = keys_in(lines);
    record_ = lines.record();
    is_padded_ = has_padding(lines.fields());
    for (const pg::Column& column : format.columns) {
        const String key = key_of_header(column.name);
        const auto found = std::find(keys_.begin(), keys_.end(), key);
        if (found == keys_.end()) {
            refuse(lines, column);
        }
        if (std::find(found + 1, keys_.end(), key) != keys_.end()) {
            refuse_layout(text("the header has column \"{}\" twice", column.name));
        }
        places_.push_back(found - keys_.begin());
    }
    named_fields_ =
        keys_.rend() - std::find_if(keys_.rbegin(), keys_.rend(), [](const String& key) { return !key.empty(); });
}

void Header::refuse(LineReader& lines, const pg::Column& missing) const {
    const pg::Advice advice{.detail = text("The header reads: {}", excerpt_of(record_))};
    const String delimiter = delimiter_advice(lines);
    const bool names_any = std::any_of(format_.columns.begin(), format_.columns.end(), [&](const pg::Column& column) {
        return contains(keys_, key_of_header(column.name));
    });
    bool is_further_down = false;
    pg::attempt([&] {
        for (int i = 0; i < longest_title && !is_further_down && lines.next(); ++i) {
            is_further_down = names_all(keys_in(lines), format_.columns);
        }
    });
    if (is_further_down) {
        refuse_layout(text("the header is on line {}: should skip_rows be {}?", lines.line(), lines.line() - 1));
    }
    if (!delimiter.empty()) {
        refuse_layout(text("the header has one column: {}", delimiter), advice);
    }
    refuse_layout(text("the header has no column \"{}\"{}", missing.name,
                       names_any ? "" : ", nor any other: are header and skip_rows right?"),
                  advice);
}

String Header::delimiter_advice(const LineReader& lines) const {
    const char other = other_delimiter(lines.record(), format_.delimiter.front());
    if (other == 0 || lines.fields().size() > 1) {
        return {};
    }
    return other == '\t' ? String("is the delimiter a tab?") : text("is the delimiter '{}'?", StringView(&other, 1));
}

bool Header::is_exact() const {
    return keys_.size() == places_.size() && std::is_sorted(places_.begin(), places_.end());
}

void Header::check(const LineReader& lines, bool is_first_row) const {
    const std::span<char*> fields = lines.fields();
    if (fields.size() < named_fields_ || fields.size() > keys_.size()) {
        const String delimiter = delimiter_advice(lines);
        refuse_layout(text("the row has {} field{}, not {}: {}", fields.size(), fields.size() == 1 ? "" : "s",
                           keys_.size(),
                           !delimiter.empty()             ? delimiter.c_str()
                           : fields.size() < keys_.size() ? "is it cut short, or a note?"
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

void Header::remove_padding(std::span<char*> fields) const {
    if (is_padded_ && has_padding(fields)) {
        for (char*& field : fields.subspan(1)) {
            field = field == nullptr || format_.null_string == field + 1 ? nullptr : field + 1;
        }
    }
}

} // namespace cdc::job
