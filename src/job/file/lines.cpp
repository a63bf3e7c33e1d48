#include "job/file/lines.hpp"

#include "pg/error.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace cdc::job {
namespace {

constexpr std::size_t longest_record_megabytes = 16;

// Errors suggest skip_footer only this near to the end of the file.
constexpr std::size_t longest_footer_bytes = 1024;
constexpr std::size_t longest_footer_lines = 5;

// COPY's callback takes no argument. This variable is set before each call that may reach the callback.
LineReader* supplied_reader = nullptr;

} // namespace

String delimiter_question(char delimiter) {
    return delimiter == '\t' ? String("is the delimiter a tab?")
                             : text("is the delimiter '{}'?", StringView(&delimiter, 1));
}

LineReader::LineReader(const Format& format, const String& path)
    : format_(format), dialect_(format.dialect()), path_(path), file_(path, format.utf16()), start_(file_),
      supplied_(file_) {}

// The lines above and below the body are not parsed: a title or a footer may hold anything.
void LineReader::find_body() {
    if (start_.take("\xEF\xBB\xBF") && pg_char_to_encoding(format_.copy_encoding().c_str()) != PG_UTF8) {
        pg::fail(ERRCODE_BAD_COPY_FILE_FORMAT,
                 text("it is marked as UTF8, but the format's encoding is {}", format_.encoding));
    }
    for (; line_ <= format_.skip_rows && !start_.peek().empty(); ++line_) {
        start_.skip_line();
    }
    start_line_ = next_line_ = line_;
    if (format_.skip_footer > 0) {
        cut_off_footer();
    }
}

// Empty rows don't count, so that the footer is the same however many of them stand around it.
void LineReader::cut_off_footer() {
    const std::array fillers{' ', '\t', dialect_.delimiter, dialect_.quote};
    const auto wanted = static_cast<std::size_t>(format_.skip_footer);
    Vector<int64> starts; // a ring of the last lines that are not empty
    std::size_t count = 0;
    for (TextCursor cursor = start_; !cursor.peek().empty(); ++line_) {
        if (const int64 start = cursor.position(); cursor.skip_line({fillers.data(), fillers.size()})) {
            starts.resize(std::min(count + 1, wanted));
            starts[count++ % wanted] = start;
        }
    }
    start_.end_at(count < wanted ? start_.position() : starts[count % wanted]);
}

void LineReader::start_copy() {
    if (std::exchange(state_, State::reading) == State::unread) {
        find_body();
    }
    for (; start_line_ < next_line_; ++start_line_) {
        start_.skip_line();
    }
    supplied_ = start_;
    copy_.end();
    MemoryContextReset(copy_memory_);
    const pg::InContext scope(copy_memory_);
    copy_.begin(supply, format_.copy_options());
}

int LineReader::supply(void* buffer, int /*least*/, int most) {
    return pg::guard([&] {
        LineReader& reader = *supplied_reader;
        const std::size_t bytes = reader.supplied_.read({static_cast<char*>(buffer), static_cast<std::size_t>(most)});
        reader.check_unfinished_record(bytes == 0);
        return static_cast<int>(bytes);
    });
}

// A growing record is checked each time its size has doubled.
void LineReader::check_unfinished_record(bool is_at_end) {
    const StringView record = copy_.record();
    const bool is_too_long = record.size() > longest_record_megabytes * 1024 * 1024;
    if (!is_at_end && !is_too_long && record.size() < 2 * checked_bytes_) {
        return;
    }
    checked_bytes_ = record.size();
    quoting_ = quoting_of(record, dialect_);
    const bool has_whole_line = is_at_end || count_line_ends(record.substr(quoting_.field)) > 0;
    if (has_whole_line && quoting_.state == Quoting::State::stray) {
        abandon_record(record);
    }
    if (has_whole_line && quoting_.state == Quoting::State::open && (is_at_end || is_too_long)) {
        abandon_record(record, is_too_long);
    }
    if (is_too_long) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("the row is longer than {} MB", longest_record_megabytes));
    }
}

bool LineReader::next() {
    if (state_ != State::reading) {
        start_copy();
    }
    while (read_record()) {
        if (!is_empty_row(record_, dialect_)) {
            first_line_ = first_line();
            return true;
        }
    }
    return false;
}

bool LineReader::read_record() {
    CHECK_FOR_INTERRUPTS();
    supplied_reader = this;
    checked_bytes_ = 0;
    line_ = next_line_++;
    if (!copy_.next()) {
        return false;
    }
    fields_ = copy_.fields();
    record_ = copy_.record();
    quoting_ = quoting_of(record_, dialect_);
    if (quoting_.state != Quoting::State::none) {
        next_line_ += static_cast<int64>(count_line_ends(record_));
        if (quoting_.state == Quoting::State::stray && next_line_ > line_ + 1) {
            abandon_record(record_);
        }
    }
    return true;
}

void LineReader::abandon_record(StringView record, bool is_too_long) {
    fields_ = {};
    record_ = record.substr(0, record.find_first_of("\r\n", quoting_.field));
    next_line_ = line_ + static_cast<int64>(count_line_ends(record_)) + 1;
    first_line_ = first_line();
    state_ = State::at_bad_row;
    require_sound_quotes();
    pg::fail(ERRCODE_BAD_COPY_FILE_FORMAT,
             text("a quote is left open{}: {}",
                  is_too_long ? text(" for over {} MB", longest_record_megabytes) : String(), quote_advice()));
}

// A stray quote beyond the end of a bad row has only closed the quote that the row left open.
void LineReader::require_sound_quotes() const {
    if (quoting_.state == Quoting::State::stray && quoting_.stop < record_.size()) {
        pg::fail(ERRCODE_BAD_COPY_FILE_FORMAT, text("a quote stands inside a field: {}", quote_advice()));
    }
}

String LineReader::quote_advice() const {
    const auto has_before_quote = [&](char character) {
        const std::array pair{character, dialect_.quote};
        return record_.find(StringView(pair.data(), pair.size()), quoting_.field) != StringView::npos;
    };
    if (dialect_.escape != '\\' && has_before_quote('\\')) {
        return "should the format have escape => '\\'?";
    }
    if (dialect_.escape != dialect_.quote && (has_before_quote(dialect_.quote) || has_before_quote(dialect_.escape))) {
        return "is the format's escape the file's?";
    }
    if (const char other =
            other_delimiter(record_.substr(std::min(quoting_.stop, record_.size()), 1), dialect_.delimiter);
        other != 0) {
        return delimiter_question(other);
    }
    return "should the format have quote => '', or the flow on_error => 'skip'?";
}

std::optional<int64> LineReader::footer_from_here() const {
    if (state_ != State::reading || !supplied_.at_end() || copy_.unread().size() > longest_footer_bytes) {
        return std::nullopt;
    }
    const std::size_t lines = count_filled_lines(record_, dialect_) + count_filled_lines(copy_.unread(), dialect_);
    return lines > longest_footer_lines ? std::nullopt : std::optional(format_.skip_footer + static_cast<int64>(lines));
}

void LineReader::close() {
    copy_.end();
    file_.close();
}

} // namespace cdc::job
