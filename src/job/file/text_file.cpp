#include "job/file/text_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "storage/fd.h"
}

namespace cdc::job {
namespace {

// The callback is allocated first, so that running out of memory can't leak the resource. Its argument is set later.
MemoryContextCallback& at_end_of_context(MemoryContextCallbackFunction release) {
    auto* callback = pg::make<MemoryContextCallback>(MemoryContextCallback{release, nullptr, nullptr});
    MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
    return *callback;
}

void close_converter(void* state) {
    if (state != nullptr) {
        iconv_close(static_cast<iconv_t>(state));
    }
}

iconv_t open_converter(const String& from, const String& to) {
    MemoryContextCallback& closing = at_end_of_context(close_converter);
    iconv_t state = iconv_open(to.c_str(), from.c_str());
    if (reinterpret_cast<intptr_t>(state) == -1) {
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
                errmsg("could not convert from %s to %s: %m", from.c_str(), to.c_str()));
    }
    closing.arg = state;
    return state;
}

void close_file(void* argument) {
    if (const int descriptor = std::exchange(*static_cast<int*>(argument), -1); descriptor >= 0) {
        close(descriptor);
        ReleaseExternalFD();
    }
}

// The server would close a file of its own with the subtransaction that opened it, which a cursor can outlast. This
// file is closed with the current memory context. Without O_NONBLOCK, opening a pipe would wait beyond any cancel.
int& open_file(const String& path) {
    int* descriptor = pg::make<int>(-1);
    at_end_of_context(close_file).arg = descriptor;
    if (!AcquireExternalFD()) {
        fail_on_file("open", path);
    }
    *descriptor = BasicOpenFile(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*descriptor < 0) {
        ReleaseExternalFD();
        fail_on_file("open", path);
    }
    return *descriptor;
}

} // namespace

void fail_on_file(const char* action, const String& path) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not %s file \"%s\": %m", action, path.c_str()));
    pg_unreachable();
}

Converter::Converter(const String& from, const String& to) : from_(from), state_(open_converter(from, to)) {}

std::size_t Converter::convert(StringView& input, std::span<char> output) const {
    char* from = const_cast<char*>(input.data()); // NOLINT(cppcoreguidelines-pro-type-const-cast): iconv only reads it
    char* to = output.data();
    std::size_t left = input.size();
    std::size_t room = output.size();
    iconv(state_, &from, &left, &to, &room);
    if (left > 0 && left == input.size()) {
        pg::fail(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE, text("invalid byte sequence for encoding \"{}\"", from_));
    }
    input.remove_prefix(input.size() - left);
    return output.size() - room;
}

TextFile::TextFile(const String& path, const String& utf16) : path_(path), descriptor_(open_file(path)) {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) {
        fail_on_file("open", path);
    }
    if (!S_ISREG(status.st_mode)) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("\"{}\" is not a regular file", path));
    }
    size_ = status.st_size;
    if (!utf16.empty()) {
        decoder_.emplace(utf16, "UTF-8");
    }
}

std::size_t TextFile::read_bytes(int64 offset, std::span<char> buffer) const {
    CHECK_FOR_INTERRUPTS();
    const ssize_t bytes = pread(descriptor_, buffer.data(), buffer.size(), offset);
    if (bytes < 0) {
        fail_on_file("read", path_);
    }
    return bytes;
}

std::size_t TextFile::read(int64& offset, std::span<char> buffer) const {
    if (!decoder_) {
        const std::size_t bytes = read_bytes(offset, buffer);
        offset += static_cast<int64>(bytes);
        return bytes;
    }
    std::array<char, BLCKSZ> encoded{};
    const std::size_t bytes = read_bytes(offset, encoded);
    StringView rest(encoded.data(), bytes);
    const std::size_t decoded = decoder_->convert(rest, buffer);
    offset += static_cast<int64>(bytes - rest.size());
    return decoded == 0 && bytes > 0 ? read(offset, buffer) : decoded; // a byte-order mark alone gives no text
}

void TextFile::close() {
    close_file(&descriptor_);
}

std::size_t TextCursor::within_end(std::size_t bytes) const {
    return std::min<uint64>(bytes, end_ - position_);
}

void TextCursor::advance(std::size_t bytes) {
    used_ += bytes;
    position_ += static_cast<int64>(bytes);
}

StringView TextCursor::peek() {
    if (used_ == filled_ && position_ < end_) {
        filled_ = file_->read(offset_, block_);
        used_ = 0;
    }
    return {block_.data() + used_, within_end(filled_ - used_)};
}

bool TextCursor::take(StringView prefix) {
    const bool is_there = peek().starts_with(prefix);
    advance(is_there ? prefix.size() : 0);
    return is_there;
}

bool TextCursor::skip_line(StringView fillers) {
    bool is_filled = false;
    for (StringView text; !(text = peek()).empty();) {
        const StringView line(text.begin(), std::find_if(text.begin(), text.end(), [](char character) {
                                  return character == '\n' || character == '\r';
                              }));
        is_filled = is_filled || line.find_first_not_of(fillers) != StringView::npos;
        advance(line.size());
        if (line.size() < text.size()) {
            take("\r");
            take("\n");
            break;
        }
    }
    return is_filled;
}

// Only what is left of the block is copied. Later text goes straight from the file to the buffer.
std::size_t TextCursor::read(std::span<char> buffer) {
    if (used_ < filled_) {
        const std::size_t bytes = peek().copy(buffer.data(), buffer.size());
        advance(bytes);
        return bytes;
    }
    const std::size_t bytes = position_ < end_ ? within_end(file_->read(offset_, buffer)) : 0;
    position_ += static_cast<int64>(bytes);
    return bytes;
}

double TextCursor::share_read() const {
    return static_cast<double>(offset_) / static_cast<double>(std::max<int64>(file_->size(), 1));
}

} // namespace cdc::job
