// The records of a delimited file, as COPY's reader splits and decodes them.
//
// After a quote that is stray or left open, COPY takes the following lines for part of one record. Such a bad row is
// taken to end with the line on which the faulty field starts, and COPY is started again on the next line. The time
// stays linear: COPY is stopped soon after a stray quote, and no line can be valid both within a quoted field and at
// the start of a record while leaving a quote open in both.
#pragma once

#include "job/file/format.hpp"
#include "job/file/text_file.hpp"
#include "pg/compat_copy.hpp"
#include "pg/memory.hpp"

namespace cdc::job {

// Checks no privilege. The reader's memory and its file last no longer than the current memory context.
class LineReader {
public:
    LineReader(const Format& format, const String& path);
    LineReader(const LineReader&) = delete;
    LineReader& operator=(const LineReader&) = delete;
    ~LineReader() = default;

    // Moves to the next record that isn't empty. An error here ends the reading, unless is_at_bad_row() is then true.
    bool next();
    bool is_at_bad_row() const { return state_ == State::at_bad_row; }

    // An error if the record has a stray quote, which COPY has dropped from the fields.
    void require_sound_quotes() const;

    // The fields and the record last until the next call of next(). A field is null where the file has the format's
    // null_string. A bad row has a record but no fields.
    std::span<char*> fields() const { return fields_; }
    StringView record() const { return record_; }

    // Where the record starts, from 1, and where the first record did.
    int64 line() const { return line_; }
    int64 first_line() const { return first_line_ == 0 ? line_ : first_line_; }

    // The skip_footer that would leave out this record and all after it. Nothing unless the file is about to end.
    std::optional<int64> footer_from_here() const;

    const String& path() const { return path_; }
    double share_read() const { return supplied_.share_read(); }
    void close();

private:
    enum class State { unread, reading, at_bad_row };

    static int supply(void* buffer, int least, int most);
    void check_unfinished_record(bool is_at_end);
    void find_body();
    void cut_off_footer();
    void start_copy();
    bool read_record();
    [[noreturn]] void abandon_record(StringView record, bool is_too_long = false);
    String quote_advice() const;

    const Format& format_;
    Dialect dialect_;
    String path_;
    TextFile file_;
    TextCursor start_;    // where COPY was last started
    TextCursor supplied_; // the end of the text that COPY has been given
    int64 start_line_ = 1;
    MemoryContext copy_memory_ = pg::create_context(CurrentMemoryContext);
    pg::compat::CopyReader copy_;
    State state_ = State::unread;
    std::span<char*> fields_;
    StringView record_;
    Quoting quoting_;
    std::size_t checked_bytes_ = 0; // of a record that COPY has not finished
    int64 line_ = 1;
    int64 first_line_ = 0;
    int64 next_line_ = 1;
};

// Asks whether the delimiter is this one.
String delimiter_question(char delimiter);

} // namespace cdc::job
