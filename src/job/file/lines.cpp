#include "job/file/lines.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/fields.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "mb/pg_wchar.h"
#include "storage/fd.h"
}

namespace cdc::job {
namespace {

constexpr std::size_t longest_record_megabytes = 16;

// COPY's callback takes no argument. This variable is set before each call that may reach the callback.
LineReader* supplied_reader = nullptr;

void remove_returns_before_newlines(char* field) {
    char* kept = field;
    for (; *field != '\0'; ++field) {
        if (field[0] != '\r' || field[1] != '\n') {
            *kept++ = *field;
        }
    }
    *kept = '\0';
}

void close_file(void* argument) {
    if (FILE* file = std::exchange(*static_cast<FILE**>(argument), nullptr); file != nullptr) {
        fclose(file);
        ReleaseExternalFD();
    }
}

// The server would close a file of its own with the subtransaction that opened it, which a cursor can outlast. This
// one is closed with the current memory context. Without O_NONBLOCK, opening a pipe would wait beyond any cancel.
FILE*& open_file(const String& path) {
    auto* file = pg::make<FILE*>(nullptr);
    auto* closing = pg::make<MemoryContextCallback>(MemoryContextCallback{close_file, file, nullptr});
    MemoryContextRegisterResetCallback(CurrentMemoryContext, closing);
    if (!AcquireExternalFD()) {
        fail_on_file("open", path);
    }
    const int descriptor = BasicOpenFile(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    *file = descriptor < 0 ? nullptr : fdopen(descriptor, PG_BINARY_R);
    if (*file == nullptr) {
        const int cause = errno;
        if (descriptor >= 0) {
            close(descriptor);
        }
        ReleaseExternalFD();
        errno = cause;
        fail_on_file("open", path);
    }
    return *file;
}

} // namespace

void fail_on_file(const char* action, const String& path) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not %s file \"%s\": %m", action, path.c_str()));
    pg_unreachable();
}

LineReader::LineReader(const Format& format, const String& path)
    : format_(format), path_(path), file_(open_file(path)) {
    struct stat status {};
    if (fstat(fileno(file_), &status) != 0) {
        fail_on_file("open", path);
    }
    if (!S_ISREG(status.st_mode)) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("\"{}\" is not a regular file", path));
    }
    size_ = status.st_size;
    skip_preamble();
    copy_.begin(supply, format.copy_options());
}

// The skipped lines are not parsed: a title may hold anything.
void LineReader::skip_preamble() {
    constexpr StringView byte_order_mark = "\xEF\xBB\xBF";
    std::array<char, byte_order_mark.size()> start{};
    if (StringView(start.data(), fread(start.data(), 1, start.size(), file_)) != byte_order_mark) {
        rewind(file_);
    } else if (pg_char_to_encoding(format_.encoding.c_str()) != PG_UTF8) {
        pg::fail(ERRCODE_BAD_COPY_FILE_FORMAT,
                 text("file \"{}\", line 1: it is marked as UTF8, but the format's encoding is {}", path_,
                      format_.encoding));
    }
    for (int character = 0; next_line_ <= format_.skip_rows && (character = getc(file_)) != EOF;) {
        CHECK_FOR_INTERRUPTS();
        if (character == '\n' || (character == '\r' && ungetc(getc(file_), file_) != '\n')) {
            ++next_line_;
        }
    }
}

int LineReader::supply(void* buffer, int /*least*/, int most) {
    return pg::guard([&] {
        const LineReader& reader = *supplied_reader;
        if (reader.copy_.record().size() > longest_record_megabytes * 1024 * 1024) {
            pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                     text("the row is longer than {} MB: is a quote left open?", longest_record_megabytes));
        }
        const std::size_t bytes = fread(buffer, 1, most, reader.file_);
        if (ferror(reader.file_) != 0) {
            fail_on_file("read", reader.path_);
        }
        return static_cast<int>(bytes);
    });
}

bool LineReader::next() {
    while (read_record()) {
        if (!is_empty_row(record_, format_.delimiter.front(), format_.effective_quote())) {
            first_line_ = first_line();
            return true;
        }
    }
    return false;
}

bool LineReader::read_record() {
    CHECK_FOR_INTERRUPTS();
    supplied_reader = this;
    line_ = next_line_++;
    if (!copy_.next()) {
        return false;
    }
    fields_ = copy_.fields();
    record_ = copy_.record();
    if (record_.find('\n') != StringView::npos) {
        count_inner_lines();
    }
    return true;
}

void LineReader::count_inner_lines() {
    next_line_ += std::count(record_.begin(), record_.end(), '\n');
    for (char* field : fields_) {
        if (copy_.ends_in_crlf() && field != nullptr) {
            remove_returns_before_newlines(field);
        }
    }
}

double LineReader::share_read() const {
    return static_cast<double>(copy_.bytes_read()) / static_cast<double>(std::max<int64>(size_, 1));
}

void LineReader::close() {
    copy_.end();
    close_file(&file_);
}

} // namespace cdc::job
