// One field of a file as a value, and back.
#pragma once

#include "job/file/format.hpp"

namespace cdc::job {

// Converts the values of one column. The format must outlive it.
class Cell {
public:
    Cell(const Format& format, const pg::Column& column);

    // `field` is null for the format's null_string, and may be overwritten. Text that could mean two things is an
    // error.
    NullableDatum read(char* field);

    // Dates must be set to print in ISO style.
    String write(Datum value);

    enum class Kind { text, integer, fraction, date, other };
    static Kind kind_of(Oid type);

    // Whether a field is a word, such as Total or n/a, where a number or a date belongs.
    bool is_word(const char* field) const;

private:
    char* respell_number(char* field) const;
    char* respell_date(char* field) const;
    ErrorData* parse_date(const char* field, StringView date, const String& pattern, String& iso) const;
    String write_date(Datum value, const String& iso) const;

    const Format* format_;
    pg::ColumnType type_;
    Oid base_type_;
    Kind kind_;
    String date_format_;
    bool reads_iso_; // whether an ISO date may stand beside those in the date_format
    bool has_unusual_time_;
    FmgrInfo input_{};
    FmgrInfo output_{};
    Oid input_parameter_ = InvalidOid;
};

bool holds_dates(const pg::ColumnType& type);

// An error unless the pattern has a day, a month and a year. The error calls the pattern `what`.
void check_date_format(const String& pattern, const char* what);

// Text as a spreadsheet should get it.
String without_formula(const Format& format, const String& value);

} // namespace cdc::job
