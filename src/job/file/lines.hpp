// The records of a delimited file, as COPY's reader splits and decodes them.
#pragma once

#include "job/file/format.hpp"
#include "pg/compat_copy.hpp"

namespace cdc::job {

// Checks no privilege. The reader's memory and its file last no longer than the current memory context.
class LineReader {
public:
    LineReader(const Format& format, const String& path);
    LineReader(const LineReader&) = delete;
    LineReader& operator=(const LineReader&) = delete;
    ~LineReader() = default;

    // Moves to the next record that isn't empty. An error here ends the reading.
    bool next();

    // The fields and the record last until the next call of next(). A field is null where the file has the format's
    // null_string.
    std::span<char*> fields() const { return fields_; }
    StringView record() const { return record_; }

    // Where the record starts, from 1, and where the first record did.
    int64 line() const { return line_; }
    int64 first_line() const { return first_line_ == 0 ? line_ : first_line_; }
    bool spans_lines() const { return next_line_ > line_ + 1; }

    double share_read() const;
    void close();

private:
    static int supply(void* buffer, int least, int most);
    void skip_preamble();
    bool read_record();
    void count_inner_lines();

    const Format& format_;
    String path_;
    FILE*& file_;
    int64 size_ = 0;
    pg::compat::CopyReader copy_;
    std::span<char*> fields_;
    StringView record_;
    int64 line_ = 0;
    int64 first_line_ = 0;
    int64 next_line_ = 1;
};

// Raises the error that errno holds. `action` is, for example, `read`.
[[noreturn]] void fail_on_file(const char* action, const String& path);

} // namespace cdc::job
