#include "job/file/cells.hpp"

#include "core/fields.hpp"
#include "pg/error.hpp"
#include "core/ascii.hpp"

extern "C" {
#include "catalog/pg_collation.h"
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

} // namespace

Cell::Cell(const Format& format, const pg::ColumnType& type)
    : format_(&format), type_(type), base_type_(type.base().type), kind_(kind_of(base_type_)) {
    Oid function = InvalidOid;
    getTypeInputInfo(type.type, &function, &input_parameter_);
    fmgr_info(function, &input_);
    bool is_varlena = false;
    getTypeOutputInfo(type.type, &function, &is_varlena);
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
        char* start = field + (value.data() - field);
        start[value.size()] = '\0';
        field = value.empty() || value == format_->null_string.view() ? nullptr : start;
    }
    if (field != nullptr && kind_ == Kind::fraction) {
        field = respell_number(field);
    } else if (field != nullptr && kind_ == Kind::date) {
        field = respell_date(field);
    }
    return {InputFunctionCall(&input_, field, input_parameter_, type_.modifier), field == nullptr};
}

// Money is read and written as a plain number, whatever lc_monetary says.
char* Cell::respell_number(char* field) const {
    const char other = format_->decimal_mark == '.' ? ',' : '.';
    if (std::strchr(field, other) != nullptr) {
        const StringView mark(&other, 1);
        pg::fail(ERRCODE_INVALID_TEXT_REPRESENTATION,
                 std::strchr(field, format_->decimal_mark) != nullptr
                     ? text("the number \"{}\" has a thousands separator", field)
                     : text("the number \"{}\" has a '{}': is that the decimal_mark, or a thousands separator?", field,
                            mark),
                 {.hint = "Set the format's decimal_mark, and save numbers without thousands separators."});
    }
    if (char* mark = std::strchr(field, ','); mark != nullptr) {
        *mark = '.';
    }
    if (base_type_ != MONEYOID) {
        return field;
    }
    return pstrdup(pg::to_text(MONEYOID, DirectFunctionCall1(numeric_cash, pg::from_text(NUMERICOID, field))).c_str());
}

char* Cell::respell_date(char* field) const {
    const String& pattern = format_->date_format;
    if (pattern.empty() || is_infinity(field)) {
        if (!is_unambiguous_date(field)) {
            pg::fail(ERRCODE_INVALID_DATETIME_FORMAT,
                     text("the date \"{}\" is not year-month-day: does the format need a date_format?", field),
                     {.hint = "Give one such as 'DD/MM/YYYY' or 'MM/DD/YYYY'."});
        }
        return field;
    }
    // Where a time has colons, the type reads it in any of its spellings.
    const bool has_plain_time = pattern.view().find(':') != no_place;
    const auto [date, time] = split_off_time(field);
    String iso;
    if (ErrorData* error = pg::catch_error(
            [&, day = date] { iso = parse_strictly(day, has_plain_time ? date_part(pattern) : pattern); })) {
        if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION) {
            error->message = psprintf("the date \"%s\" does not fit the date_format '%s'", field, pattern.c_str());
            error->detail = error->hint = nullptr;
        }
        ReThrowError(error);
    }
    if (iso.front() == '0') {
        pg::fail(ERRCODE_INVALID_DATETIME_FORMAT,
                 text("the date \"{}\" has a short year: should the date_format have YY?", field));
    }
    return pstrdup(text("{} {}", iso, time).c_str());
}

String Cell::write(Datum value) {
    String printed = OutputFunctionCall(&output_, value);
    switch (kind_) {
    case Kind::integer:
        return printed;
    case Kind::fraction:
        if (base_type_ == MONEYOID) {
            printed = pg::to_text(NUMERICOID, DirectFunctionCall1(cash_numeric, value));
        }
        std::replace(printed.begin(), printed.end(), '.', format_->decimal_mark);
        return printed;
    case Kind::date:
        return format_->date_format.empty() || is_infinity(printed) ? printed : write_date(value, printed);
    default:
        return without_formula(*format_, printed);
    }
}

// A timestamp keeps its time of day even if the pattern has none.
String Cell::write_date(Datum value, const String& iso) const {
    const String& pattern = format_->date_format;
    const String days = date_part(pattern);
    if (base_type_ == DATEOID) {
        return format_date(base_type_, value, days);
    }
    const String formatted = format_date(base_type_, value, pattern);
    return days == pattern ? text("{} {}", formatted, split_off_time(iso).time) : formatted;
}

// The sample's month has a name of the greatest length, which is written without padding.
void check_date_format(const String& pattern) {
    const String sample = "2024-09-23";
    String parsed;
    pg::attempt([&] {
        const String days = date_part(pattern);
        parsed = parse_strictly(format_date(DATEOID, pg::from_text(DATEOID, sample), days), days);
    });
    if (parsed != sample) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("date_format '{}' does not spell a day, a month and a year", pattern),
                 {.hint = "Use the patterns of to_date(), such as 'DD.MM.YYYY'."});
    }
}

String without_formula(const Format& format, const String& value) {
    return format.escape_formulas && looks_like_formula(value) ? String("'") + value : value;
}

} // namespace cdc::job
