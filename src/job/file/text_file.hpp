// A file's bytes as text in an encoding that COPY knows. COPY lacks UTF-16, so iconv turns that into UTF-8.
#pragma once

#include "pg/server.hpp"

#include <iconv.h>

namespace cdc::job {

// Converts between two encodings that iconv knows. A converter lasts no longer than the current memory context.
class Converter {
public:
    Converter(const String& from, const String& to);

    // Converts the whole characters at the start of `input` that fit in `output`, and removes them from `input`.
    // Returns the bytes written. An error if `input` doesn't start with a valid character.
    std::size_t convert(StringView& input, std::span<char> output) const;

private:
    String from_;
    iconv_t state_;
};

// Checks no privilege. The file stays open no longer than the current memory context lasts.
class TextFile {
public:
    // `utf16` is iconv's name of the file's encoding, or empty if the bytes are to be read as they are.
    TextFile(const String& path, const String& utf16);

    // Fills `buffer` with text from the file's byte `offset` on, and advances the offset. Returns 0 at the end.
    std::size_t read(int64& offset, std::span<char> buffer) const;

    int64 size() const { return size_; }
    void close();

private:
    std::size_t read_bytes(int64 offset, std::span<char> buffer) const;

    String path_;
    int& descriptor_;
    int64 size_ = 0;
    std::optional<Converter> decoder_;
};

// A place in a file's text. A copy of a cursor moves independently.
class TextCursor {
public:
    explicit TextCursor(const TextFile& file) : file_(&file) {}

    // The next bytes, without moving. Empty at the end.
    StringView peek();

    // Moves past `prefix` if the text goes on with that.
    bool take(StringView prefix);

    // Moves past one line, and returns whether the line has any character that is not among `fillers`.
    bool skip_line(StringView fillers = {});

    // Fills `buffer`, at least in part, and returns how many bytes that took. Returns 0 at the end.
    std::size_t read(std::span<char> buffer);

    // A position counts bytes of text, which for UTF-16 are not those of the file.
    int64 position() const { return position_; }
    void end_at(int64 position) { end_ = position; }

    bool at_end() const { return position_ == end_ || (used_ == filled_ && offset_ >= file_->size()); }
    double share_read() const;

private:
    void advance(std::size_t bytes);
    std::size_t within_end(std::size_t bytes) const;

    const TextFile* file_;
    int64 offset_ = 0; // in the file, of the text after the block
    int64 position_ = 0;
    int64 end_ = PG_INT64_MAX;
    std::array<char, 4096> block_{};
    std::size_t used_ = 0;
    std::size_t filled_ = 0;
};

// Raises the error that errno holds. `action` is, for example, `read`.
[[noreturn]] void fail_on_file(const char* action, const String& path);

} // namespace cdc::job
