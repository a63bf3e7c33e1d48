#include "core/fields.hpp"

#include <algorithm>
#include <array>

#include "core/ascii.hpp"

namespace cdc {
String header_key(StringView lower_case_header) {
    String key;
    for (const char character : lower_case_header) {
        if (!is_blank(character) && character != '_' && character != '-' && character != '\'') {
            key += character;
        }
    }
    return key;
}

bool is_empty_row(StringView line, const Dialect& dialect) {
    int quotes = 0;
    for (const char character : line) {
        if (character == dialect.delimiter && quotes != 1) {
            quotes = 0;
        } else if (character == dialect.quote ? ++quotes > 2 : character == dialect.delimiter || !is_blank(character)) {
            return false;
        }
    }
    return true;
}

Quoting quoting_of(StringView record, const Dialect& dialect) {
    if (record.find(dialect.quote) == StringView::npos) {
        return {};
    }
    const auto is_escaped = [&](std::size_t i) {
        return i < record.size() && (record[i] == dialect.quote || record[i] == dialect.escape);
    };
    enum class Place { start, bare, quoted, closed } place = Place::start;
    std::size_t field = 0;
    for (std::size_t i = 0; i < record.size(); ++i) {
        const char character = record[i];
        if (place == Place::quoted) {
            if (character == dialect.escape && is_escaped(i + 1)) {
                ++i;
            } else if (character == dialect.quote) {
                place = Place::closed;
            }
        } else if (character == dialect.delimiter) {
            place = Place::start;
            field = i + 1;
        } else if (!is_blank(character)) {
            if (place == Place::closed || (place == Place::bare && character == dialect.quote)) {
                return {Quoting::State::stray, field, i};
            }
            place = character == dialect.quote ? Place::quoted : Place::bare;
        }
    }
    return {place == Place::quoted ? Quoting::State::open : Quoting::State::sound, field, record.size()};
}

std::size_t count_line_ends(StringView text) {
    std::size_t count = 0;
    for (std::size_t i = text.find('\n'); i != StringView::npos; i = text.find('\n', i + 1)) {
        ++count;
    }
    for (std::size_t i = text.find('\r'); i != StringView::npos; i = text.find('\r', i + 1)) {
        count += text.substr(i).starts_with("\r\n") ? 0 : 1;
    }
    return count;
}

std::size_t count_filled_lines(StringView text, const Dialect& dialect) {
    std::size_t count = 0;
    while (!text.empty()) {
        const StringView line = text.substr(0, text.find_first_of("\r\n"));
        count += is_empty_row(line, dialect) ? 0 : 1;
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return count;
}

char other_delimiter(StringView line, char delimiter) {
    char best = 0;
    std::ptrdiff_t most = 0;
    for (const char candidate : {';', '\t', '|', ','}) {
        if (const auto count = std::count(line.begin(), line.end(), candidate);
            candidate != delimiter && count > most) {
            best = candidate;
            most = count;
        }
    }
    return best;
}

String foreign_extension(StringView path) {
    constexpr auto foreign = std::to_array<StringView>(
        {".7z",  ".arrow", ".avro",    ".br",   ".bz2", ".feather", ".gz",     ".gzip", ".lz4",
         ".ods", ".orc",   ".parquet", ".pdf",  ".rar", ".snappy",  ".sqlite", ".tar",  ".tgz",
         ".xls", ".xlsb",  ".xlsm",    ".xlsx", ".xz",  ".zip",     ".zst",    ".zstd"});
    const String extension = lower_case(trimmed(path.substr(std::min(path.rfind('.'), path.size()))));
    return contains(foreign, extension.view()) ? extension : String();
}

bool looks_like_formula(StringView value) {
    value = trimmed(value);
    if (value.starts_with('+') || value.starts_with('-')) {
        return value.find_first_not_of("0123456789 .,()-%", 1) != StringView::npos;
    }
    return value.starts_with('=') || value.starts_with('@');
}

} // namespace cdc
