#include "job/file/cells.hpp"

#include "core/date_text.hpp"
#include "pg/error.hpp"
#include "core/ascii.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "utils/date.h"
#include "utils/formatting.h"
#include "utils/json.h"
}

namespace cdc::job {
namespace {

constexpr std::size_t no_place = StringView::npos;

// What comes before a pattern's hours.
String date_part(const String& pattern) {
    const StringView before = pattern.view().substr(0, lower_case(pattern).view().find("hh"));
    return before.size() == pattern.size() ? pattern : String(before.substr(0, before.find_last_of("DdMmYyNn") + 1));
}

// Whether a pattern has a time that the types of dates can't be left to read: one without colons, one that is joined to
// the date, or one with an unusual mark before its seconds or their fraction.
bool has_unusual_time(const String& pattern) {
    const String lower = lower_case(pattern);
    const std::size_t hours = lower.view().find("hh");
    if (hours == no_place) {
        return false;
    }
    const auto has = [&](StringView part) { return lower.view().find(part, hours) != no_place; };
    const auto follows = [&](StringView gap) { return lower.view().substr(0, hours).ends_with(gap); };
    return !has(":mi") || (has("ss") && !has(":ss")) || has("ss:") || has("ss,") ||
           std::ranges::none_of(std::array{" ", " fm", "\"t\""}, follows);
}

// Unlike to_date(), this refuses text that is left over or missing. Returns ISO text.
String parse_strictly(StringView value, const String& pattern) {
    Oid type = InvalidOid;
    int32 modifier = -1;
    int zone = 0;
    const Datum parsed = parse_datetime(cstring_to_text(String(value).c_str()), cstring_to_text(pattern.c_str()),
                                        DEFAULT_COLLATION_OID, true, &type, &modifier, &zone, nullptr);
    return JsonEncodeDateTime(nullptr, parsed, type, &zone);
}

String format_date(Oid type, Datum value, const String& pattern) {
    return pg::from_datum<String>(DirectFunctionCall2Coll(
        type == TIMESTAMPTZOID ? timestamptz_to_char : timestamp_to_char, DEFAULT_COLLATION_OID,
        type == DATEOID ? DirectFunctionCall1(date_timestamp, value) : value, pg::Value(pattern).datum));
}

bool is_infinity(StringView value) {
    return value == "infinity" || value == "-infinity";
}

// A pattern would write any other year as one that reads back differently, or not at all, so such a date stays ISO.
bool has_four_digit_year(StringView iso) {
    return iso.find('-') == 4 && !iso.starts_with('0') && !iso.ends_with("BC");
}

[[noreturn]] void refuse_number(const char* field, const PlainNumber& number) {
    const String mark = quote_literal_cstr((String() += number.mark).c_str());
    const char* other = number.mark == '.' ? "','" : "'.'";
    String problem;
    switch (number.fault) {
    case PlainNumber::Fault::thousands_mark:
        problem = text("has a thousands separator: should thousands_mark be {}?", mark);
        break;
    case PlainNumber::Fault::swapped_marks:
        problem = text("has a thousands separator: should thousands_mark be {}, and decimal_mark {}?", mark, other);
        break;
    case PlainNumber::Fault::misplaced_mark:
        problem = text(
            "has a {} that is not between groups of three digits: are thousands_mark and decimal_mark right?", mark);
        break;
    case PlainNumber::Fault::not_whole:
        problem = "is not written as a whole number: should the column be numeric, or are decimal_mark and "
                  "thousands_mark wrong?";
        break;
    default:
        problem = text("has a {}: is that the decimal_mark, or the thousands_mark?", mark);
    }
    pg::fail(ERRCODE_INVALID_TEXT_REPRESENTATION, text("the number \"{}\" {}", field, problem));
}

} // namespace

Cell::Cell(const Format& format, const pg::Column& column)
    : format_(&format), type_(column.type), base_type_(type_.base().type), kind_(kind_of(base_type_)),
      date_format_(format.date_format_of(column.name)), reads_iso_(!is_year_day_month(date_format_)),
      has_unusual_time_(has_unusual_time(date_format_)) {
    Oid function = InvalidOid;
    getTypeInputInfo(type_.type, &function, &input_parameter_);
    fmgr_info(function, &input_);
    bool is_varlena = false;
    getTypeOutputInfo(type_.type, &function, &is_varlena);
    fmgr_info(function, &output_);
}

Cell::Kind Cell::kind_of(Oid type) {
    switch (type) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return Kind::integer;
    case NUMERICOID:
    case FLOAT4OID:
    case FLOAT8OID:
    case MONEYOID:
        return Kind::fraction;
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return Kind::date;
    default:
        return TypeCategory(type) == TYPCATEGORY_STRING ? Kind::text : Kind::other;
    }
}

// Only text can be empty or have blanks around it.
NullableDatum Cell::read(char* field) {
    if (field != nullptr && kind_ != Kind::text) {
        const StringView value = trimmed(field);
        field += value.data() - field;
        field[value.size()] = '\0';
        if (value.empty() || value == format_->null_string.view()) {
            field = nullptr;
        } else if (kind_ == Kind::date) {
            field = respell_date(field);
        } else if (kind_ != Kind::other &&
                   (base_type_ == MONEYOID ||
                    !is_plain_number(value, kind_ == Kind::fraction && format_->marks.decimal == '.'))) {
            field = respell_number(field);
        }
    }
    return {InputFunctionCall(&input_, field, input_parameter_, type_.modifier), field == nullptr};
}

bool Cell::is_word(const char* field) const {
    return field != nullptr && kind_ != Kind::text && kind_ != Kind::other && !trimmed(field).empty() &&
           std::strpbrk(field, "0123456789") == nullptr;
}

// Money is read and written as a plain number, whatever lc_monetary says.
char* Cell::respell_number(char* field) const {
    const char* utf8 = pg_server_to_any(field, static_cast<int>(std::strlen(field)), PG_UTF8);
    const PlainNumber number =
        kind_ == Kind::integer ? plain_whole_number(utf8, format_->marks) : plain_number(utf8, format_->marks);
    if (number.fault == PlainNumber::Fault::none) {
        field = pstrdup(number.text.c_str());
    } else if (number.fault != PlainNumber::Fault::no_number) {
        refuse_number(field, number);
    } else if (format_->marks.decimal != '.' && std::strchr(field, '.') != nullptr) {
        refuse_number(field,
                      {PlainNumber::Fault::unknown_mark, '.'}); // the type might take the point for a decimal mark
    }
    if (base_type_ != MONEYOID) {
        return field;
    }
    return pstrdup(pg::to_text(MONEYOID, DirectFunctionCall1(numeric_cash, pg::from_text(NUMERICOID, field))).c_str());
}

char* Cell::respell_date(char* field) const {
    if (date_format_.empty() || is_infinity(field)) {
        if (!is_unambiguous_date(field)) {
            pg::fail(ERRCODE_INVALID_DATETIME_FORMAT,
                     text("the date \"{}\" is not year-month-day: does the format need a date_format?", field),
                     {.hint = "Give one such as 'DD/MM/YYYY' or 'MM/DD/YYYY'."});
        }
        return field;
    }
    if (reads_iso_ && is_iso_date(field)) {
        return field;
    }
    if (String iso; has_unusual_time_ && parse_date(field, field, date_format_, iso) == nullptr) {
        return pstrdup(iso.c_str());
    }
    // The type reads a time with colons in any of its spellings. A date column is written without the pattern's time.
    const bool may_lack_time = base_type_ == DATEOID || date_format_.view().find(':') != no_place;
    const auto [date, time] = split_off_time(field);
    String iso;
    if (ErrorData* error = parse_date(field, date, may_lack_time ? date_part(date_format_) : date_format_, iso)) {
        ReThrowError(error);
    }
    return pstrdup(text("{} {}", iso, time).c_str());
}

// Sets `iso` from `date`, which is the field or its start. Returns the error if `date` doesn't fit the pattern.
ErrorData* Cell::parse_date(const char* field, StringView date, const String& pattern, String& iso) const {
    if (ErrorData* error = pg::catch_error([&] { iso = parse_strictly(date, pattern); })) {
        if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION) {
            error->message = psprintf("the date \"%s\" does not fit the date_format '%s': does the column need another "
                                      "pattern in date_formats?",
                                      field, date_format_.c_str());
            error->detail = error->hint = nullptr;
            return error;
        }
        ReThrowError(error);
    }
    if (const char* part = zero_part_of(date, date_format_)) {
        pg::fail(ERRCODE_DATETIME_FIELD_OVERFLOW, text("the date \"{}\" has {} 00", field, part),
                 {.hint = "If that stands for no date, make it the format's null_string."});
    }
    if (iso.front() == '0') {
        pg::fail(ERRCODE_INVALID_DATETIME_FORMAT,
                 text("the date \"{}\" has a short year: should the date_format have YY?", field));
    }
    return nullptr;
}

String Cell::write(Datum value) {
    String printed = base_type_ == MONEYOID ? pg::to_text(NUMERICOID, DirectFunctionCall1(cash_numeric, value))
                                            : String(OutputFunctionCall(&output_, value));
    switch (kind_) {
    case Kind::integer:
    case Kind::fraction:
        return marked_number(printed, format_->marks);
    case Kind::date:
        return date_format_.empty() || is_infinity(printed) ? printed : write_date(value, printed);
    default:
        return without_formula(*format_, printed);
    }
}

// A timestamp keeps its time of day even if the pattern has none.
String Cell::write_date(Datum value, const String& iso) const {
    if (!has_four_digit_year(iso)) {
        return iso;
    }
    const String days = date_part(date_format_);
    if (base_type_ == DATEOID) {
        return format_date(base_type_, value, days);
    }
    const String formatted = format_date(base_type_, value, date_format_);
    return days == date_format_ ? text("{} {}", formatted, split_off_time(iso).time) : formatted;
}

bool holds_dates(const pg::ColumnType& type) {
    return Cell::kind_of(type.base().type) == Cell::Kind::date;
}

// The sample's month has a name of the greatest length, which is written without padding.
void check_date_format(const String& pattern, const char* what) {
    const String sample = "2024-09-23";
    String parsed;
    pg::attempt([&] {
        const String days = date_part(pattern);
        parsed = parse_strictly(format_date(DATEOID, pg::from_text(DATEOID, sample), days), days);
    });
    if (parsed != sample) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("{} '{}' does not spell a day, a month and a year", what, pattern),
                 {.hint = "Use the patterns of to_date(), such as 'DD.MM.YYYY'."});
    }
}

String without_formula(const Format& format, const String& value) {
    return format.escape_formulas && looks_like_formula(value) ? String("'") + value : value;
}

} // namespace cdc::job
